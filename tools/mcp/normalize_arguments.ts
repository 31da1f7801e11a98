import { isRecord } from "../../runtime/lib/json.ts";
import { unquote } from "../../runtime/tool/arguments.ts";
import { argumentsOf, type Shape } from "../../runtime/tool/stubs/shape.ts";

type Arguments = Record<string, unknown>;

/**
 * Puts the arguments in the schema's order, which rules rely on. It also drops a `null`, and unquotes a number or a
 * boolean, that the schema would reject.
 */
export function normalizeArguments(args: Arguments, schema: Record<string, unknown>): Arguments {
  const properties = isRecord(schema.properties) ? schema.properties : {};
  const shapes = new Map(argumentsOf({ ...schema, allOf: undefined }).fields.map(({ name, shape }) => [name, shape]));
  const names = new Set([...Object.keys(properties), ...Object.keys(args)]);

  return Object.fromEntries(
    names.values().filter((name) => Object.hasOwn(args, name)).flatMap((name) => {
      const [value, property] = [args[name], properties[name]];
      const types = typesOf(shapes.get(name) ?? { kind: "any" }, new Set());
      if (types.includes("any")) return [[name, value]];

      if (value === null && !types.includes("null") && !(isRecord(property) && property.nullable)) return [];
      return [[name, typeof value === "string" && !types.includes("string") ? unquoteAs(types, value) : value]];
    }),
  );
}

function typesOf(shape: Shape, seen: Set<Shape>): string[] {
  if (seen.has(shape)) return [];
  seen.add(shape);

  if (shape.kind === "union") return shape.options.flatMap((option) => typesOf(option, seen));
  if (shape.kind === "reference") return typesOf(shape.target, seen);
  if (shape.kind === "literal") return [typeof shape.value];
  return [shape.kind === "integer" ? "number" : shape.kind];
}

function unquoteAs(types: readonly string[], text: string): unknown {
  if (types.includes("number") && /^-?\d{16,100}$/.test(text)) return BigInt(text);
  return types.map((type) => unquote(text, type)).find((value) => value !== text) ?? text;
}
