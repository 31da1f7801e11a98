/** Reads the JSON Schemas that zod writes. */

import type { z } from "zod";
import { isRecord } from "../../runtime/lib/json.ts";

export type Schema = z.core.JSONSchema.JSONSchema;

export interface Field {
  name: string;
  schema: Schema;
  required: boolean;
}

/** What a value may be: each branch of a union, or else the schema itself. */
export function optionsOf(schema: Schema): Schema[] {
  const { anyOf, oneOf, type } = schema;
  if (Array.isArray(type)) return type.map((type) => ({ ...schema, type }));
  return (anyOf ?? oneOf)?.flatMap(optionsOf) ?? [schema];
}

/** The named keys of an object, in any of its branches. */
export function fieldsOf(schema: Schema): Field[] {
  return optionsOf(schema).flatMap(({ properties = {}, required = [] }) =>
    Object.entries(properties).map(([name, value]) => ({
      name,
      schema: asSchema(value) ?? {},
      required: required.includes(name),
    }))
  );
}

/** What a list holds. */
export function itemOf({ items }: Schema): Schema | undefined {
  return asSchema(items);
}

/** What a map holds under the keys that it does not name. */
export function valueOf({ additionalProperties }: Schema): Schema | undefined {
  return asSchema(additionalProperties);
}

/** The values of an enum or a literal. */
export function choicesOf(schema: Schema): unknown[] | undefined {
  return "const" in schema ? [schema.const] : schema.enum;
}

function asSchema(value: unknown): Schema | undefined {
  return isRecord(value) ? value : undefined;
}
