import { ERROR_CODES } from "../../lib/errors.ts";
import type { ToolSchema } from "../user_tool.ts";
import globals from "./globals.pyi.txt" with { type: "text" };
import { fieldHelp, toolHelp } from "./help.ts";
import { argumentsOf, type Field, type ObjectShape, type Reference, type Shape, shapeOf, TypeNames } from "./shape.ts";

const KEYWORDS = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from global if
  import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);

/** mypy complains when there are too many overloads to check for overlap. These cannot overlap: their names differ. */
const MANY_OVERLOADS = "# type: ignore[performance-limit, unused-ignore]";

const PRIMITIVES = { any: "Any", string: "str", integer: "int", number: "float", boolean: "bool", null: "None" };

/** One tool, with its types as Python source. */
interface RenderedTool {
  name: string;
  help: string;
  /** The name of the class whose call is the tool. */
  callable: string;
  /** The arguments as one dict, and as keywords. */
  args: string;
  keywords: string;
  result: string;
}

/** A `.pyi` file that declares a script's globals. */
export function pythonStubs(schemas: readonly ToolSchema[]): string {
  // A tool's name is in scope in the class that lists the tools, so no type may have it.
  const names = new TypeNames("_Of", schemas.map(({ name }) => name));
  const types = new PythonTypes(names);
  const tools = schemas.map((schema) => render(schema, types, names));

  const byName = (define: (tool: RenderedTool, name: string) => string, ifNone: string) => {
    const all = overloads(tools.map((tool) => define(tool, `name: Literal["${tool.name}"]`)));
    return all.replace("@overload", `@overload  ${MANY_OVERLOADS}`) || ifNone;
  };
  const caller = (head: string) => {
    return byName(({ args, result }, name) => `${head}(${name}, ${args}) -> ${result}: ...`, `${head}() -> None: ...`);
  };
  const subscripts = byName(({ callable }, name) => `def __getitem__(self, ${name}, /) -> ${callable}: ...`, "...");
  const attributes = tools.filter(({ name }) => isPlainName(name)).map(({ name, callable }) => `${name}: ${callable}`);

  const parts = [
    globals.trimEnd(),
    `_ErrorCode: TypeAlias = Literal[${ERROR_CODES.map((code) => `"${code}"`).join(", ")}]`,
    caller("def _call_tool"),
    caller("async def _call_tool_async"),
    `class _ByName:\n${indent(subscripts)}`,
    `class _Tools(_ByName):\n${indent(attributes.join("\n") || "...")}`,
    ...tools.map(callableClass),
    ...types.definitions,
  ];
  return `${parts.join("\n\n")}\n`;
}

function render(schema: ToolSchema, types: PythonTypes, names: TypeNames): RenderedTool {
  const { name } = schema;
  const { fields, rest } = argumentsOf(schema.input_schema);
  const typeOf = (field: Field) => types.argument(field, name);

  const dict = rest ? "Mapping[str, Any]" : types.typedDict(fields, `${name} arguments`, typeOf);
  const isNeeded = fields.some(({ required }) => required);

  return {
    name,
    help: toolHelp(schema),
    callable: names.claim(name),
    args: isNeeded ? `args: ${dict}` : `args: ${dict} | None = None`,
    keywords: rest ? openKeywords(fields, typeOf) : `**keywords: Unpack[${dict}]`,
    result: types.render(shapeOf(schema.output_schema), `${name} result`),
  };
}

/** A TypedDict cannot take other keys, so a tool that does has its keywords written out. */
function openKeywords(fields: Field[], typeOf: (field: Field) => string): string {
  const named = fields.filter(({ name }) => isPlainName(name))
    .map((field) => `${field.name}: ${typeOf(field)}${field.required ? "" : " = ..."}`);

  return [...named.length > 0 ? ["*", ...named] : [], "**__others: Any"].join(", ");
}

function callableClass({ callable, help, args, keywords, result }: RenderedTool): string {
  const calls = overloads([
    `def __call__(__self, /, ${keywords}) -> ${result}: ...`,
    `def __call__(__self, ${args}, /) -> ${result}: ...`,
  ]);
  return `class ${callable}(Protocol):\n${indent(`${docstring(help)}\n${calls}`)}`;
}

function docstring(text: string): string {
  const lines = text.split("\n").map((line) => JSON.stringify(line).slice(1, -1));
  return `"""${lines.join("\n")}\n"""`;
}

function overloads(definitions: string[]): string {
  return definitions.map((line) => definitions.length > 1 ? `@overload\n${line}` : line).join("\n");
}

/** Python mangles a name that starts with two underscores. */
function isPlainName(name: string): boolean {
  return /^(?!__)[A-Za-z_]\w*$/.test(name) && !KEYWORDS.has(name);
}

function indent(text: string): string {
  return text.replace(/(?<=^|\n)(?=[^\n])/g, "    ");
}

/** Renders shapes as Python types, and collects the definitions that they need. */
class PythonTypes {
  readonly definitions: string[] = [];
  readonly #names: TypeNames;
  readonly #aliased = new Map<Reference, string>();

  constructor(names: TypeNames) {
    this.#names = names;
  }

  /** `hint` says where the shape was found, and is used to name its definition. */
  render(shape: Shape, hint: string): string {
    switch (shape.kind) {
      case "literal":
        return literal(shape.value);
      case "array":
        return `list[${this.render(shape.item, `${hint} item`)}]`;
      case "tuple":
        // A script may send a tuple but gets a list, for which Python has no type of fixed length.
        return "Any";
      case "union":
        return [...new Set(shape.options.map((option) => this.render(option, hint)))].join(" | ");
      case "object":
        return this.#object(shape, hint);
      case "reference":
        return this.#aliased.get(shape) ?? this.#alias(shape, hint);
      default:
        return PRIMITIVES[shape.kind];
    }
  }

  /** A string argument also accepts a path, and an optional one accepts None. */
  argument({ name, shape, required }: Field, hint: string): string {
    const type = shape.kind === "string" ? "str | PathLike[str]" : this.render(shape, `${hint} ${name}`);
    return required || type.endsWith("None") ? type : `${type} | None`;
  }

  /** Uses the functional syntax, because a key need not be an identifier. */
  typedDict(fields: Field[], hint: string, typeOf: (field: Field) => string): string {
    const name = this.#names.claim(hint);

    const entries = fields.map((field) => {
      const type = typeOf(field);
      const help = fieldHelp(field).toWellFormed().replace(/[\s\p{Cc}]+/gu, " ");
      const entry = `    ${JSON.stringify(field.name)}: ${field.required ? type : `NotRequired[${type}]`},`;
      return help ? `${entry}  #: ${help}\n` : `${entry}\n`;
    });

    this.definitions.push(`${name} = TypedDict("${name}", {\n${entries.join("")}})`);
    return name;
  }

  #object({ fields, rest }: ObjectShape, hint: string): string {
    if (rest) return `dict[str, ${fields.length > 0 ? "Any" : this.render(rest, `${hint} value`)}]`;
    return this.typedDict(fields, hint, ({ name, shape }) => this.render(shape, `${hint} ${name}`));
  }

  #alias(reference: Reference, hint: string): string {
    const name = this.#names.claim(hint);
    this.#aliased.set(reference, name);

    const type = this.render(reference.target, hint);
    this.definitions.push(`${name}: TypeAlias = ${type}`);
    return name;
  }
}

function literal(value: string | number | boolean): string {
  if (typeof value === "boolean") return value ? "Literal[True]" : "Literal[False]";
  if (typeof value === "number" && !Number.isSafeInteger(value)) return "float";
  return `Literal[${JSON.stringify(value)}]`;
}
