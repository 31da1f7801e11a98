/** Validation against a JSON Schema that a caller sent. */

import { createContext, Script } from "node:vm";
import { dereference, type OutputUnit, type Schema, type SchemaDraft, validate } from "@cfworker/json-schema";
import { messageOf, ToolError } from "../lib/errors.ts";
import { isRecord } from "../lib/json.ts";
import { clip } from "../lib/text.ts";

const TYPES: readonly unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const MAX_PROBLEMS = 5;
const MAX_PROBLEM_CHARS = 300;

/** With these, a check can take exponential or quadratic time, during which the server would serve nobody. */
const COSTLY_KEYWORDS = ["pattern", "patternProperties", "$ref", "$recursiveRef", "uniqueItems"];
const MAX_CHECK_MS = 2000;

/** Says what is wrong with a value, or returns `undefined` if it fits. */
export type SchemaCheck = (value: unknown) => string | undefined;

/** Throws an `Error` that says what is wrong with the schema. */
export function compileSchema(given: Record<string, unknown>): SchemaCheck {
  const schema = forValidator(given) as Schema;
  const lookup = dereference(schema);
  const draft: SchemaDraft = String(given.$schema).includes("draft-04") ? "4" : "2020-12";

  const parts = Object.values(lookup).filter((part) => typeof part === "object");
  for (const part of parts) {
    checkKeywords(part, lookup);
    // A format only describes a value. Python's dates, for one, lack the time zone that `date-time` asks for.
    delete part.format;
  }
  const isCostly = parts.some((part) => COSTLY_KEYWORDS.some((keyword) => keyword in part));

  return (value) => {
    const check = () => validate(forValidator(value), schema, draft, lookup);
    const { valid, errors } = isCostly ? withinTimeLimit(check) : check();
    return valid ? undefined : describe(errors);
  };
}

/** A copy without `bigint`, which the validator rejects, and without prototypes, where it would find "toString". */
function forValidator(value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  if (Array.isArray(value)) return value.map(forValidator);
  if (!isRecord(value)) return value;

  const copy = Object.create(null);
  for (const [key, item] of Object.entries(value)) copy[key] = forValidator(item);
  return copy;
}

/** The validator would notice these mistakes only when it reached them, or not at all. */
function checkKeywords(part: Schema, lookup: Record<string, unknown>): void {
  const { type = [], required = [], properties = {}, pattern = "", patternProperties = {}, $ref } = part;

  const unknownType = [type].flat().find((name) => !TYPES.includes(name));
  if (unknownType !== undefined) {
    throw new Error(`${JSON.stringify(unknownType)} is not a type. The types are: ${TYPES.join(", ")}.`);
  }
  if (!Array.isArray(required) || required.some((name) => typeof name !== "string")) {
    throw new Error("required must be a list of names.");
  }
  if (!isRecord(properties) || !Object.values(properties).every((one) => isRecord(one) || typeof one === "boolean")) {
    throw new Error("properties must map each name to a schema.");
  }
  for (const keyword of ["enum", "anyOf", "oneOf", "allOf", "prefixItems"]) {
    if (keyword in part && !Array.isArray(part[keyword])) throw new Error(`${keyword} must be a list.`);
  }
  if ($ref !== undefined && lookup[part.__absolute_ref__ ?? $ref] === undefined) {
    throw new Error(`The $ref ${JSON.stringify($ref)} leads to nothing in this schema.`);
  }
  for (const source of [pattern, ...Object.keys(patternProperties)]) new RegExp(source, "u");
}

/** Each failure is reported for its value, and again for every object around it. The innermost report says most. */
function describe(errors: OutputUnit[]): string {
  const innermost = errors.filter(({ keywordLocation }, at) =>
    !errors[at + 1]?.keywordLocation.startsWith(`${keywordLocation}/`)
  ).filter(({ keyword }) => !/^(\$ref|additionalProperties|unevaluatedProperties)$/.test(keyword));

  return innermost.slice(0, MAX_PROBLEMS).map(({ instanceLocation, keyword, error }) => {
    const field = decodeURI(instanceLocation).split("/").slice(1).join(".");
    const problem = keyword === "false" ? "The schema does not allow it." : error.replace(/^Instance/, "The value");
    return clip(field === "" ? problem : `${field}: ${problem}`, MAX_PROBLEM_CHARS);
  }).join(" ");
}

let timed: { script: Script; context: { work?: () => unknown } } | undefined;

/** Only `node:vm` can stop synchronous code. */
function withinTimeLimit<Result>(work: () => Result): Result {
  const { script, context } = timed ??= { script: new Script("work()"), context: createContext({}) };
  context.work = work;

  try {
    return script.runInContext(context, { timeout: MAX_CHECK_MS });
  } catch (cause) {
    const hint = "Simplify the schema's patterns and references.";
    throw new ToolError("limit_exceeded", `The value could not be checked: ${messageOf(cause)}. ${hint}`, { cause });
  } finally {
    context.work = undefined;
  }
}
