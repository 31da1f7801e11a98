/** A server's JSON Schemas, made fit to pass on. A model's provider refuses a whole request over one bad schema. */

import { z } from "zod";
import { isRecord } from "../../runtime/json.ts";

type Schema = Record<string, unknown>;

/** It takes any arguments, as the server validates them. */
export function inputOf(schema: Schema): z.ZodType {
  const isFit = (key: string, value: unknown) =>
    key !== "$ref" || typeof value !== "string" || leadsWithin(schema, value);
  const { properties, required, ...rest }: Schema = JSON.parse(
    JSON.stringify(schema, (key, value) => isFit(key, value) ? value : undefined),
  );

  return describedBy({
    ...rest,
    ...isRecord(properties) && { properties },
    ...Array.isArray(required) && { required: required.filter((name) => typeof name === "string") },
  });
}

/** References start from a schema's root, so they lead nowhere once it is part of another. */
export function embedded(schema: Schema): z.ZodType {
  return describedBy(JSON.stringify(schema).includes('"$ref"') ? {} : schema);
}

/** Given an `id`, zod would move the schema under `$defs`, and keep it for the life of the process. */
function describedBy({ $schema: _dialect, id: _id, ...schema }: Schema): z.ZodType {
  return z.unknown().meta(schema);
}

function leadsWithin(root: Schema, reference: string): boolean {
  const [start, ...steps] = reference.split("/");
  let node: unknown = root;

  for (const step of steps) {
    const key = decoded(step).replaceAll("~1", "/").replaceAll("~0", "~");
    node = typeof node === "object" && node !== null && Object.hasOwn(node, key) ? Reflect.get(node, key) : undefined;
  }
  return start === "#" && node !== undefined;
}

function decoded(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    return step;
  }
}
