import type { ToolSchema } from "../user_tool.ts";
import { argumentsOf, type ObjectShape, type Reference, type Shape, shapeOf } from "./shape.ts";

const NAMES = { any: "any", string: "str", integer: "int", number: "float", boolean: "bool", null: "null" };

/** One line for a reader: `read(path: str, limit?: int) -> {lines: str[]}`. */
export function signatureOf({ name, input_schema, output_schema }: ToolSchema): string {
  return `${name}(${members(argumentsOf(input_schema), new Set())}) -> ${spell(shapeOf(output_schema), new Set())}`;
}

/** A shared or recursive part is spelled once, and is `…` after that. */
function spell(shape: Shape, seen: Set<Reference>): string {
  switch (shape.kind) {
    case "literal":
      return JSON.stringify(shape.value);
    case "array":
      return shape.item.kind === "union" ? `(${spell(shape.item, seen)})[]` : `${spell(shape.item, seen)}[]`;
    case "tuple":
      return `[${shape.items.map((item) => spell(item, seen)).join(", ")}]`;
    case "union":
      return shape.options.map((option) => spell(option, seen)).join("|");
    case "object":
      return `{${members(shape, seen)}}`;
    case "reference":
      return seen.has(shape) ? "…" : spell(shape.target, seen.add(shape));
    default:
      return NAMES[shape.kind];
  }
}

function members({ fields, rest }: ObjectShape, seen: Set<Reference>): string {
  const parts = fields.map(({ name, required, shape }) => {
    return `${/^\w+$/.test(name) ? name : JSON.stringify(name)}${required ? "" : "?"}: ${spell(shape, seen)}`;
  });

  if (rest) parts.push(`[key]: ${spell(rest, seen)}`);
  return parts.join(", ");
}
