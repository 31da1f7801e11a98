// @ts-check

/** Reads a JSON Schema, a Standard Schema (standardschema.dev) or one of the AI SDK's schemas. */

import { messageOf, ToolError } from "./errors.js";

/** @import { StandardSchema } from "./types/tools.d.ts" */

export const AI_SDK_SCHEMA = Symbol.for("vercel.ai.schema");

/** For zod. A type that JSON Schema lacks, such as that of `z.coerce.date()`, is then left to zod to check. */
const ZOD_OPTIONS = { unrepresentable: "any" };

/**
 * The schema as JSON Schema, and a function that checks a value and applies the schema's defaults and transforms.
 * @param {object} schema
 * @param {string} place
 * @returns {Promise<{ jsonSchema: unknown, checksItself: boolean, parse: (value: unknown) => Promise<unknown> }>}
 */
export async function readSchema(schema, place) {
  const given = Object(schema);

  if (given[AI_SDK_SCHEMA]) {
    /** @param {unknown} value */
    const parse = async (value) => {
      const result = await given.validate?.(value) ?? { success: true, value };
      if (result.success) return result.value;
      throw new ToolError("invalid_arguments", messageOf(result.error));
    };
    return { jsonSchema: await given.jsonSchema, checksItself: given.validate !== undefined, parse };
  }

  if ("~standard" in given) {
    const jsonSchema = await toJsonSchema(given).catch((cause) => {
      throw new TypeError(
        `${place} cannot be converted to JSON Schema: ${messageOf(cause)}. Use zod 4.2 or later, ` +
          "another library that implements Standard JSON Schema, or a JSON Schema.",
        { cause },
      );
    });
    return { jsonSchema, checksItself: true, parse: (value) => validate(given, value) };
  }

  // The AI SDK's lazySchema.
  if (typeof schema === "function") return await readSchema(schema(), place);

  if (Object.values(given).some((field) => "~standard" in Object(field))) {
    throw new TypeError(`${place} is an object of schemas. Wrap it, as in z.object({ … }).`);
  }
  return { jsonSchema: schema, checksItself: false, parse: (value) => Promise.resolve(value) };
}

/**
 * Moves each `pattern` into its description. A pattern lacks the flags of its regular expression, and JSON Schema has a
 * stricter syntax, so the server would refuse values, or whole schemas, that the schema's own library accepts.
 * @param {unknown} schema
 * @returns {unknown}
 */
export function withPatternsDescribed(schema) {
  if (Array.isArray(schema)) return schema.map(withPatternsDescribed);
  if (typeof schema !== "object" || schema === null) return schema;

  const { pattern, ...rest } = /** @type {Record<string, unknown>} */ (schema);
  if (typeof pattern !== "string") {
    const isData = (/** @type {string} */ key) => "type" in schema && ["const", "default", "enum"].includes(key);
    return Object.fromEntries(
      Object.entries(schema).map(([key, part]) => [key, isData(key) ? part : withPatternsDescribed(part)]),
    );
  }
  // A format, such as `email`, says more than its long pattern.
  if (rest.format && rest.format !== "regex") return rest;
  return { ...rest, description: `${rest.description ?? ""} Pattern: ${pattern}`.trim() };
}

/** @param {StandardSchema} schema */
async function toJsonSchema(schema) {
  const { vendor, jsonSchema } = schema["~standard"];
  const libraryOptions = vendor === "zod" ? ZOD_OPTIONS : undefined;
  if (jsonSchema) return jsonSchema.input({ target: "draft-2020-12", libraryOptions });
  if (vendor !== "zod") throw new Error(`${vendor} offers no conversion`);

  // Older versions of zod, and zod/mini, need a converter from the program's own packages.
  if ("_zod" in schema) return (await load("zod/v4/core")).toJSONSchema(schema, { io: "input", ...ZOD_OPTIONS });
  return await (await load("ai")).asSchema(schema).jsonSchema;
}

/**
 * Imports a package that is no dependency of ours, in a way that bundlers and Deno do not follow.
 * @param {string} name
 */
function load(name) {
  return import(/* webpackIgnore: true */ /* @vite-ignore */ name);
}

/**
 * @param {StandardSchema} schema
 * @param {unknown} input
 */
async function validate(schema, input) {
  const { value, issues } = await schema["~standard"].validate(input);
  if (!issues) return value;

  const problems = issues.map(({ path = [], message }) => {
    const field = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
    return field ? `${field}: ${message}` : message;
  });
  throw new ToolError("invalid_arguments", problems.join("; "));
}
