import { isRecord } from "../lib/json.ts";
import { setSpelling, spellingOf } from "../lib/json_spelling.ts";
import { unquote } from "./arguments.ts";
import { argumentsOf, type Shape } from "./stubs/shape.ts";

type Arguments = Record<string, unknown>;

/**
 * Returns a function that puts arguments in the schema's order, which rules rely on. It also drops a `null`, and
 * unquotes a number or a boolean, that the schema would reject.
 */
export function argumentNormalizer(schema: Record<string, unknown>): (args: Arguments) => Arguments {
  const properties = isRecord(schema.properties) ? schema.properties : {};
  let typesByName: Map<string, string[]> | undefined;

  return (args) => {
    typesByName ??= typesOfArguments(schema);
    const entries: [string, unknown][] = [];

    for (const name of new Set([...Object.keys(properties), ...Object.keys(args)])) {
      if (!Object.hasOwn(args, name)) continue;

      const [value, property] = [args[name], properties[name]];
      const types = typesByName.get(name) ?? ["any"];
      const allows = (type: string) => types.includes(type) || types.includes("any");

      if (value === null && !allows("null") && !(isRecord(property) && property.nullable)) continue;
      entries.push([name, typeof value === "string" && !allows("string") ? unquoteAs(types, value) : value]);
    }
    return Object.fromEntries(entries);
  };
}

function typesOfArguments(schema: Record<string, unknown>): Map<string, string[]> {
  const { fields } = argumentsOf({ ...schema, allOf: undefined });
  return new Map(fields.map(({ name, shape }) => [name, optionsOf(shape, new Set()).map(typeOf)]));
}

/** A copy in which `2.0` is written as `2` wherever the schema takes only integers. Many servers would reject it. */
export function withIntegers(value: unknown, ...shapes: Shape[]): unknown {
  if (typeof value !== "object" || value === null) return value;

  const options = shapes.flatMap((shape) => optionsOf(shape, new Set()));
  const shapesAt = (key: string) => options.flatMap((option) => partOf(option, key) ?? []);
  const takesFloat = ([key]: [string, string]) => {
    const kinds = shapesAt(key).flatMap((shape) => optionsOf(shape, new Set())).map(({ kind }) => kind);
    return kinds.includes("number") || kinds.includes("any") || !kinds.includes("integer");
  };

  const entries = Object.entries(value).map(([key, item]) => [key, withIntegers(item, ...shapesAt(key))]);
  const copy = Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  const spelling = spellingOf(value);
  if (spelling) setSpelling(copy, { ...spelling, floats: new Map(spelling.floats?.entries().filter(takesFloat)) });
  return copy;
}

function partOf(shape: Shape, key: string): Shape | undefined {
  if (shape.kind === "array") return shape.item;
  if (shape.kind === "tuple") return shape.items[Number(key)];
  if (shape.kind === "object") return shape.fields.find(({ name }) => name === key)?.shape ?? shape.rest;
  return shape.kind === "any" ? shape : undefined;
}

function optionsOf(shape: Shape, seen: Set<Shape>): Shape[] {
  if (seen.has(shape)) return [];
  seen.add(shape);

  if (shape.kind === "union") return shape.options.flatMap((option) => optionsOf(option, seen));
  return shape.kind === "reference" ? optionsOf(shape.target, seen) : [shape];
}

function typeOf(shape: Shape): string {
  if (shape.kind === "literal") return typeof shape.value;
  return shape.kind === "integer" ? "number" : shape.kind;
}

function unquoteAs(types: readonly string[], text: string): unknown {
  if (types.includes("number") && /^-?\d{16,100}$/.test(text)) return BigInt(text);
  return types.map((type) => unquote(text, type)).find((value) => value !== text) ?? text;
}
