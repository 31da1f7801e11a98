import { stringifyJson } from "../../lib/json.ts";
import type { ToolSchema } from "../user_tool.ts";
import { argumentsOf, type Field, type ObjectShape, type Reference, type Shape, shapeOf } from "./shape.ts";

const NAMES = { any: "any", string: "str", integer: "int", number: "float", boolean: "bool", null: "null" };

/** One line for a reader: `read(path: str, limit?: int) -> {lines: str[]}`. */
export function signatureOf({ name, input_schema, output_schema }: ToolSchema): string {
  return `${name}(${members(argumentsOf(input_schema), new Set())}) -> ${render(shapeOf(output_schema), new Set())}`;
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

function members({ fields, rest }: ObjectShape, seen: Set<Reference>): string {
  const parts = fields.map(({ name, required, shape }) => {
    return `${/^\w+$/.test(name) ? name : JSON.stringify(name)}${required ? "" : "?"}: ${render(shape, seen)}`;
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
