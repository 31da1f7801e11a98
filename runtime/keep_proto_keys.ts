import { z } from "zod";
import { isRecord } from "./json.ts";
import { ToolError } from "./tool_error.ts";

const PROTO = "__proto__";

/** Zod drops a key named `__proto__` from an object of free keys. This puts it back, in its place, at any depth. */
export function keepProtoKeys(schema: z.core.$ZodType, given: unknown, parsed: unknown): unknown {
  if (typeof parsed !== "object" || parsed === null || parsed === given) return parsed;

  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault) {
    return keepProtoKeys(schema.unwrap(), given, parsed);
  }
  if (schema instanceof z.ZodArray && Array.isArray(given) && Array.isArray(parsed)) {
    return parsed.map((item, at) => keepProtoKeys(schema.element, given[at], item));
  }
  if (!isRecord(given) || !isRecord(parsed)) return parsed;
  if (schema instanceof z.ZodObject) return keepInObject(schema.shape, schema.def.catchall, given, parsed);
  return schema instanceof z.ZodRecord ? keepInObject({}, schema.valueType, given, parsed) : parsed;
}

function keepInObject(
  shape: z.core.$ZodShape,
  others: z.core.$ZodType | undefined,
  given: Record<string, unknown>,
  parsed: Record<string, unknown>,
): unknown {
  const entries = Object.entries(parsed).map(([key, value]) => {
    const schema = Object.hasOwn(shape, key) ? shape[key] : others;
    return [key, schema ? keepProtoKeys(schema, given[key], value) : value];
  });

  if (others && Object.hasOwn(given, PROTO)) {
    const value = z.safeParse(others, given[PROTO]);
    if (!value.success) throw new ToolError("invalid_arguments", `${PROTO}: ${value.error.issues[0]!.message}.`);

    entries.splice(Object.keys(given).indexOf(PROTO), 0, [PROTO, keepProtoKeys(others, given[PROTO], value.data)]);
  }
  return Object.fromEntries(entries);
}
