/** A server's JSON Schemas, made fit to pass on. A model's provider refuses a whole request over one bad schema. */

import { z } from "zod";
import { isRecord } from "../../runtime/lib/json.ts";
import { unquote } from "../../runtime/tool/arguments.ts";

type Schema = Record<string, unknown>;

/** It takes any arguments, as the server validates them, and tidies them as those of our own tools are. */
export function inputOf(schema: Schema): z.ZodType {
  const isFit = (key: string, value: unknown) =>
    key !== "$ref" || typeof value !== "string" || leadsWithin(schema, value);
  const { properties, required, ...rest }: Schema = JSON.parse(
    JSON.stringify(schema, (key, value) => isFit(key, value) ? value : undefined),
  );

  const tidy = (args: unknown) => isRecord(args) && isRecord(properties) ? tidied(args, properties) : args;

  return describedBy({
    ...rest,
    ...isRecord(properties) && { properties },
    ...Array.isArray(required) && { required: required.filter((name) => typeof name === "string") },
  }, z.unknown().overwrite(tidy));
}

/** In the schema's order, which rules rely on; less a `null`, and the quotes round a number, that it would refuse. */
function tidied(args: Record<string, unknown>, properties: Schema): Record<string, unknown> {
  const names = new Set([...Object.keys(properties), ...Object.keys(args)]);

  return Object.fromEntries(
    names.values().filter((name) => Object.hasOwn(args, name)).flatMap((name) => {
      const [value, property] = [args[name], properties[name]];
      const types = isRecord(property) && !property.nullable ? [property.type ?? []].flat().map(String) : [];

      if (value === null && types.length > 0 && !types.includes("null")) return [];
      if (typeof value !== "string" || types.includes("string")) return [[name, value]];
      return [[name, unquote(value, types[0]?.replace("integer", "number") ?? "")]];
    }),
  );
}

/** References start from a schema's root, so they lead nowhere once it is part of another. */
export function embedded(schema: Schema): z.ZodType {
  return describedBy(JSON.stringify(schema).includes('"$ref"') ? {} : schema);
}

/** Given an `id`, zod would move the schema under `$defs`, and keep it for the life of the process. */
function describedBy({ $schema: _dialect, id: _id, ...schema }: Schema, base = z.unknown()): z.ZodType {
  return base.meta(schema);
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
