import { isRecord } from "../../lib/json.ts";

/** The part of a JSON Schema that types can express. The rest is `any`, so that no correct script is rejected. */
export type Shape =
  | { kind: "any" | "string" | "integer" | "number" | "boolean" | "null" }
  | { kind: "literal"; value: string | number | boolean }
  | { kind: "array"; item: Shape }
  | { kind: "tuple"; items: Shape[] }
  | { kind: "union"; options: Shape[] }
  | ObjectShape
  | Reference;

export interface ObjectShape {
  kind: "object";
  fields: Field[];
  /** What other keys hold, if there may be any. */
  rest?: Shape;
}

export interface Field {
  name: string;
  shape: Shape;
  required: boolean;
  description?: string;
  default?: unknown;
}

/** A shared or recursive part of a schema. All uses of it are the same object. */
export interface Reference {
  kind: "reference";
  target: Shape;
}

type Schema = Record<string, unknown>;

const ANY: Shape = { kind: "any" };
const PRIMITIVES = ["string", "integer", "number", "boolean", "null"] as const;

export function shapeOf(schema: Schema | undefined): Shape {
  return new ShapeReader(schema).read(schema);
}

/** The arguments of a call, which are an object whatever their schema looks like. */
export function argumentsOf(schema: Schema): ObjectShape {
  const shape = shapeOf(schema);
  const target = shape.kind === "reference" ? shape.target : shape;
  return target.kind === "object" ? target : { kind: "object", fields: [], rest: ANY };
}

class ShapeReader {
  readonly #root: unknown;
  readonly #references = new Map<string, Reference>();

  constructor(root: unknown) {
    this.#root = root;
  }

  read = (schema: unknown): Shape => {
    if (!isRecord(schema)) return ANY;
    const { $ref, allOf, type } = schema;
    const options = schema.anyOf ?? schema.oneOf;

    if (typeof $ref === "string") return this.#reference($ref);
    if ("const" in schema) return literal(schema.const);
    if (Array.isArray(schema.enum)) return union(schema.enum.map(literal));
    if (Array.isArray(type)) return union(type.map((type) => this.read({ ...schema, type })));
    if (Array.isArray(options) && !schema.properties) return union(options.map(this.read));
    if (Array.isArray(allOf)) return intersection(allOf.map(this.read));
    if (type === "array") return this.#array(schema);
    if (type === "object" || schema.properties) return this.#object(schema);

    return { kind: PRIMITIVES.find((name) => name === type) ?? "any" };
  };

  #reference(pointer: string): Shape {
    const known = this.#references.get(pointer);
    if (known) return known;
    if (!pointer.startsWith("#")) return ANY;

    const reference: Reference = { kind: "reference", target: ANY };
    this.#references.set(pointer, reference);

    const keys = pointer.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const target = this.read(keys.reduce((node, key) => isRecord(node) ? node[key] : undefined, this.#root));
    if (!isAliasOf(target, reference)) reference.target = target;
    return reference;
  }

  #array({ prefixItems, items, minItems = Infinity }: Schema): Shape {
    if (!Array.isArray(prefixItems)) return { kind: "array", item: this.read(items) };

    const isFixed = !items && Number(minItems) >= prefixItems.length;
    return isFixed ? { kind: "tuple", items: prefixItems.map(this.read) } : { kind: "array", item: ANY };
  }

  #object({ properties, required, additionalProperties }: Schema): Shape {
    const fields = Object.entries(isRecord(properties) ? properties : {}).map(([name, schema]): Field => {
      const { description, default: fallback } = isRecord(schema) ? schema : {} as Schema;
      return {
        name,
        shape: this.read(schema),
        required: Array.isArray(required) && required.includes(name),
        description: typeof description === "string" ? description : undefined,
        default: fallback,
      };
    });

    // A schema that lists its keys and says nothing of others ignores them, so passing one is a mistake.
    const isOpen = additionalProperties ?? properties === undefined;
    return { kind: "object", fields, rest: isOpen ? this.read(additionalProperties) : undefined };
  }
}

function literal(value: unknown): Shape {
  if (value === null) return { kind: "null" };

  const isScalar = typeof value === "string" || typeof value === "number" || typeof value === "boolean";
  return isScalar ? { kind: "literal", value } : ANY;
}

function union(shapes: Shape[]): Shape {
  const options = shapes.flatMap((shape) => shape.kind === "union" ? shape.options : [shape]);
  if (options.some(({ kind }) => kind === "any")) return ANY;

  return options.length > 1 ? { kind: "union", options } : options[0] ?? ANY;
}

function intersection(shapes: Shape[]): Shape {
  if (shapes.length === 1) return shapes[0]!;
  if (!shapes.every((shape) => shape.kind === "object")) return ANY;

  const fields = new Map(shapes.flatMap(({ fields }) => fields).map((field) => [field.name, field]));
  return { kind: "object", fields: [...fields.values()], rest: shapes.some(({ rest }) => rest) ? ANY : undefined };
}

/** Whether `shape` is just `reference` again. A type may contain itself, but cannot be defined as itself. */
function isAliasOf(shape: Shape, reference: Reference): boolean {
  if (shape.kind === "union") return shape.options.some((option) => isAliasOf(option, reference));
  return shape === reference || (shape.kind === "reference" && isAliasOf(shape.target, reference));
}

/** Makes type names that are valid identifiers in any language, and unique even if their hints are not. */
export class TypeNames {
  readonly #prefix: string;
  readonly #taken: Set<string>;

  constructor(prefix: string, taken: Iterable<string> = []) {
    this.#prefix = prefix;
    this.#taken = new Set(taken);
  }

  claim(hint: string): string {
    const words = hint.match(/[A-Za-z0-9]+/g) ?? ["unnamed"];
    const stem = this.#prefix + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");

    let name = stem;
    for (let number = 2; this.#taken.has(name); number++) name = `${stem}_${number}`;

    this.#taken.add(name);
    return name;
  }
}
