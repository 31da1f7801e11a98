import { ERROR_CODES } from "../../lib/errors.ts";
import type { ToolSchema } from "../user_tool.ts";
import { PythonTypes } from "./python_types.ts";
import { argumentsOf, type Field, shapeOf } from "./shape.ts";
import { toolHelp } from "./tool_help.ts";
import { TypeNames } from "./type_names.ts";
import globals from "./globals.pyi.txt" with { type: "text" };

const KEYWORDS = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from global if
  import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);

/** mypy complains when there are too many to check for overlap. Each has a name of its own, so none can overlap. */
const MANY_OVERLOADS = "# type: ignore[performance-limit, unused-ignore]";

/** One tool, with its types spelled. */
interface Spelled {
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
  const tools = schemas.map((schema) => spell(schema, types, names));

  const byName = (define: (tool: Spelled, name: string) => string, ifNone: string) => {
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

function spell(schema: ToolSchema, types: PythonTypes, names: TypeNames): Spelled {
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
    result: types.spell(shapeOf(schema.output_schema), `${name} result`),
  };
}

/** A TypedDict cannot take other keys, so a tool that does has its keywords written out. */
function openKeywords(fields: Field[], typeOf: (field: Field) => string): string {
  const named = fields.filter(({ name }) => isPlainName(name))
    .map((field) => `${field.name}: ${typeOf(field)}${field.required ? "" : " = ..."}`);

  return [...named.length > 0 ? ["*", ...named] : [], "**__others: Any"].join(", ");
}

function callableClass({ callable, help, args, keywords, result }: Spelled): string {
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
