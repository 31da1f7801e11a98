/** Checks the JSON Schema that a caller sent, and rewrites the forms of older drafts and of OpenAPI. */

import { unlessThrown } from "../lib/errors.ts";
import { isRecord } from "../lib/json.ts";

type Keywords = Record<string, unknown>;

const TYPES: readonly unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/** What the value of each keyword is. `format` is left out, since Python's dates lack the zone that it asks for. */
const KEYWORDS = {
  schema: "not if then else contains propertyNames items additionalItems unevaluatedItems additionalProperties " +
    "unevaluatedProperties",
  schemas: "allOf anyOf oneOf prefixItems",
  schemasByName: "properties patternProperties dependentSchemas $defs definitions",
  number: "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems " +
    "minContains maxContains minProperties maxProperties",
  other: "type enum const required dependentRequired dependencies pattern uniqueItems $id id $ref $anchor " +
    "$recursiveRef $recursiveAnchor",
};

const KINDS = new Map(
  Object.entries(KEYWORDS).flatMap(([kind, names]) => names.split(" ").map((name) => [name, kind] as const)),
);

/**
 * Returns a copy that has only the keywords that constrain a value, and those that a `$ref` leads through. The validator
 * would take any other, such as an `example`, for a schema. Throws an `Error` that says what is wrong with the schema.
 */
export function normalizeSchema(root: Keywords): Keywords {
  const referenced = new Set(namesInReferences(root));

  function convert(schema: unknown, problem: string): unknown {
    if (typeof schema === "boolean") return schema;
    if (!isRecord(schema)) throw new Error(problem);

    const kept = Object.entries(withoutDialects(schema))
      .filter(([keyword, value]) => KINDS.has(keyword) || (referenced.has(keyword) && isRecord(value)));
    return Object.fromEntries(kept.map(([keyword, value]) => [keyword, convertKeyword(keyword, value)]));
  }

  function convertKeyword(keyword: string, value: unknown): unknown {
    const kind = keyword === "items" && Array.isArray(value) ? "schemas" : KINDS.get(keyword) ?? "schema";

    if (kind === "schema") return convert(value, `${keyword} must be a schema.`);
    if (kind === "schemas") {
      if (!Array.isArray(value)) throw new Error(`${keyword} must be a list.`);
      return value.map((item) => convert(item, `${keyword} must be a list of schemas.`));
    }
    if (kind === "schemasByName" || keyword === "dependencies") return convertByName(keyword, value);
    if (keyword === "pattern") return unicodePattern(String(value));

    if (kind === "number" && typeof value !== "number") throw new Error(`${keyword} must be a number.`);
    checkKeyword(keyword, value);
    return value;
  }

  function convertByName(keyword: string, schemas: unknown): Keywords {
    const problem = `${keyword} must map each name to a schema.`;
    if (!isRecord(schemas)) throw new Error(problem);

    return Object.fromEntries(
      Object.entries(schemas).map(([name, schema]) => [
        keyword === "patternProperties" ? unicodePattern(name) : name,
        keyword === "dependencies" && Array.isArray(schema) ? schema : convert(schema, problem),
      ]),
    );
  }

  return convert(root, "It must be an object.") as Keywords;
}

/** The validator would notice these mistakes only when it reached them, or not at all. */
function checkKeyword(keyword: string, value: unknown): void {
  const unknownType = keyword === "type" ? [value].flat().find((name) => !TYPES.includes(name)) : undefined;
  if (unknownType !== undefined) {
    throw new Error(`${JSON.stringify(unknownType)} is not a type. The types are: ${TYPES.join(", ")}.`);
  }
  if (keyword === "required" && !isNames(value)) throw new Error("required must be a list of names.");
  if (keyword === "dependentRequired" && !(isRecord(value) && Object.values(value).every(isNames))) {
    throw new Error("dependentRequired must map each name to a list of names.");
  }
  if (keyword === "enum" && !Array.isArray(value)) throw new Error("enum must be a list.");
}

function isNames(value: unknown): boolean {
  return Array.isArray(value) && value.every((name) => typeof name === "string");
}

/** Rewrites OpenAPI's `nullable`, the boolean bounds of draft 4, and a `null` that stands for an absent keyword. */
function withoutDialects(given: Keywords): Keywords {
  const schema = Object.fromEntries(
    Object.entries(given).filter(([name, value]) => value !== null || name === "const"),
  );

  if (schema.nullable === true) {
    if (schema.type !== undefined) schema.type = [...new Set([schema.type, "null"].flat())];
    if (Array.isArray(schema.enum)) schema.enum = [...new Set([...schema.enum, null])];
  }
  for (const [flag, bound] of [["exclusiveMinimum", "minimum"], ["exclusiveMaximum", "maximum"]] as const) {
    if (schema[flag] === true && bound in schema) schema[flag] = schema[bound];
    else if (typeof schema[flag] === "boolean") delete schema[flag];
  }
  return schema;
}

/** The validator compiles with the `u` flag, which forbids `\-` and `[\w-.]`. Python and plain JavaScript allow them. */
function unicodePattern(source: string): string {
  if (unlessThrown(() => new RegExp(source, "u"))) return source;

  const rewritten = source
    .replace(/\\([^A-Za-z0-9])/gu, (_, mark: string) => `\\u{${mark.codePointAt(0)!.toString(16)}}`)
    .replace(/(?<=\\[wds])-|-(?=\\[wds])/gi, "\\x2d");
  // If the rewritten pattern is not valid either, the error quotes the caller's own.
  return (unlessThrown(() => new RegExp(rewritten, "u")) ?? new RegExp(source, "u")).source;
}

/** Each name in the pointer of each `$ref`. */
function namesInReferences(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];

  return Object.entries(value).flatMap(([key, item]) => {
    if (key !== "$ref" || typeof item !== "string") return namesInReferences(item);
    return pointerNames(unlessThrown(() => decodeURIComponent(item)) ?? item);
  });
}

export function pointerNames(pointer: string): string[] {
  return pointer.split("/").slice(1).map((name) => name.replaceAll("~1", "/").replaceAll("~0", "~"));
}
