import type { Field, ObjectShape, Reference, Shape } from "./shape.ts";
import { fieldHelp } from "./tool_help.ts";
import type { TypeNames } from "./type_names.ts";

const PRIMITIVES = { any: "Any", string: "str", integer: "int", number: "float", boolean: "bool", null: "None" };

/** Spells shapes as Python types, and collects the definitions that they need. */
export class PythonTypes {
  readonly definitions: string[] = [];
  readonly #names: TypeNames;
  readonly #aliased = new Map<Reference, string>();

  constructor(names: TypeNames) {
    this.#names = names;
  }

  /** `hint` says where the shape was found, to name a definition by. */
  spell(shape: Shape, hint: string): string {
    switch (shape.kind) {
      case "literal":
        return literal(shape.value);
      case "array":
        return `list[${this.spell(shape.item, `${hint} item`)}]`;
      case "tuple":
        // A script may send a tuple but gets a list, for which Python has no type of fixed length.
        return "Any";
      case "union":
        return [...new Set(shape.options.map((option) => this.spell(option, hint)))].join(" | ");
      case "object":
        return this.#object(shape, hint);
      case "reference":
        return this.#aliased.get(shape) ?? this.#alias(shape, hint);
      default:
        return PRIMITIVES[shape.kind];
    }
  }

  /** An argument also takes a path for a string, and None for nothing. */
  argument({ name, shape, required }: Field, hint: string): string {
    const type = shape.kind === "string" ? "str | PathLike[str]" : this.spell(shape, `${hint} ${name}`);
    return required || type.endsWith("None") ? type : `${type} | None`;
  }

  /** The functional form, since a key need not be an identifier. */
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
    if (rest) return `dict[str, ${fields.length > 0 ? "Any" : this.spell(rest, `${hint} value`)}]`;
    return this.typedDict(fields, hint, ({ name, shape }) => this.spell(shape, `${hint} ${name}`));
  }

  #alias(reference: Reference, hint: string): string {
    const name = this.#names.claim(hint);
    this.#aliased.set(reference, name);

    const type = this.spell(reference.target, hint);
    this.definitions.push(`${name}: TypeAlias = ${type}`);
    return name;
  }
}

function literal(value: string | number | boolean): string {
  if (typeof value === "boolean") return value ? "Literal[True]" : "Literal[False]";
  if (typeof value === "number" && !Number.isSafeInteger(value)) return "float";
  return `Literal[${JSON.stringify(value)}]`;
}
