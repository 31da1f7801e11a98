import { stringifyJson } from "../../lib/json.ts";
import type { ToolSchema } from "../user_tool.ts";
import { argumentsOf, type Field, type ObjectShape, type Reference, type Shape, shapeOf } from "./shape.ts";

const NAMES = { any: "any", string: "str", integer: "int", number: "float", boolean: "bool", null: "null" };

const MAX_DEFAULT_CHARS = 20;

/** One line for a reader: `read(path: str, limit?: int = 50) -> {lines: str[]}`. */
export function signatureOf(schema: ToolSchema): string {
  return `${callSignatureOf(schema)} -> ${typeOf(shapeOf(schema.output_schema))}`;
}

/** A signature without its result. */
export function callSignatureOf({ name, input_schema }: ToolSchema): string {
  return `${name}(${members(argumentsOf(input_schema), new Set(), defaultOf)})`;
}

export function typeOf(shape: Shape): string {
  return render(shape, new Set());
}

/** A reader assumes that an argument is off, zero or empty by default, so only other defaults are shown. */
function defaultOf({ default: fallback, required }: Field): string {
  const json = fallback && !required ? stringifyJson(fallback) : "";
  return ["", "[]", "{}"].includes(json) || json.length > MAX_DEFAULT_CHARS ? "" : ` = ${json}`;
}

/** A shared or recursive part is rendered once, and is `…` after that. */
function render(shape: Shape, seen: Set<Reference>): string {
  switch (shape.kind) {
    case "literal":
      return JSON.stringify(shape.value);
    case "array":
      return shape.item.kind === "union" ? `(${render(shape.item, seen)})[]` : `${render(shape.item, seen)}[]`;
    case "tuple":
      return `[${shape.items.map((item) => render(item, seen)).join(", ")}]`;
    case "union":
      return shape.options.map((option) => render(option, seen)).join("|");
    case "object":
      return `{${members(shape, seen)}}`;
    case "reference":
      return seen.has(shape) ? "…" : render(shape.target, seen.add(shape));
    default:
      return NAMES[shape.kind];
  }
}

function members({ fields, rest }: ObjectShape, seen: Set<Reference>, suffix = (_: Field) => ""): string {
  const parts = fields.map((field) => {
    const name = /^\w+$/.test(field.name) ? field.name : JSON.stringify(field.name);
    return `${name}${field.required ? "" : "?"}: ${render(field.shape, seen)}${suffix(field)}`;
  });

  if (rest) parts.push(`[key]: ${render(rest, seen)}`);
  return parts.join(", ");
}

/** A tool's description, and a line for each argument that has a description or a default. */
export function toolHelp({ description, input_schema }: ToolSchema): string {
  const described = argumentsOf(input_schema).fields.filter(fieldHelp);
  const lines = described.map((field) => `${field.name}: ${fieldHelp(field)}`);

  return [description, lines.join("\n")].filter(Boolean).join("\n\n");
}

export function fieldHelp({ description = "", default: fallback, required }: Field): string {
  if (fallback === undefined || required) return description;
  return `${description} Default: ${stringifyJson(fallback)}.`.trimStart();
}
