import { z } from "zod";
import type { KeyPath } from "./key_path.ts";

type Shape = z.core.JSONSchema.JSONSchema;

/** Answers what a schema takes at a key. Building one takes milliseconds, so a clean load never does. */
export class SchemaOutline {
  readonly #root: Shape;

  constructor(schema: z.ZodType) {
    this.#root = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  }

  has(path: KeyPath): boolean {
    return this.#shapesAt(path).length > 0;
  }

  keysAt(path: KeyPath): string[] {
    return this.#shapesAt(path).flatMap((shape) => Object.keys(shape.properties ?? {}).concat(namedKeys(shape) ?? []));
  }

  takesOnlyText(path: KeyPath): boolean {
    return this.#shapesAt(path).every((shape) => shape.type === "string" || shape.type === "null");
  }

  #shapesAt(path: KeyPath): Shape[] {
    let shapes = alternatives(this.#root);
    for (const key of path) shapes = shapes.flatMap((shape) => alternatives(child(shape, key)));
    return shapes;
  }
}

function child(shape: Shape, key: PropertyKey): unknown {
  if (typeof key !== "string") return shape.items;
  if (shape.properties && Object.hasOwn(shape.properties, key)) return shape.properties[key];
  if (namedKeys(shape)?.includes(key) === false) return undefined;

  const takesAnything = Object.keys(shape).every((keyword) => keyword === "description" || keyword === "default");
  return takesAnything ? shape : shape.additionalProperties;
}

/** The keys of a record whose keys are an enum. */
function namedKeys({ propertyNames }: Shape): string[] | undefined {
  return isShape(propertyNames) ? propertyNames.enum?.map(String) : undefined;
}

function alternatives(shape: unknown): Shape[] {
  if (!isShape(shape)) return [];
  return (shape.anyOf ?? shape.oneOf)?.flatMap(alternatives) ?? [shape];
}

function isShape(value: unknown): value is Shape {
  return typeof value === "object" && value !== null;
}
