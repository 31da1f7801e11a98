/** Validation against a JSON Schema that a caller sent. */

import { createContext, Script } from "node:vm";
import { dereference, type OutputUnit, type Schema, type SchemaDraft, validate } from "@cfworker/json-schema";
import { messageOf, ToolError } from "../lib/errors.ts";
import { isRecord } from "../lib/json.ts";
import { clip } from "../lib/text.ts";
import { normalizeSchema, pointerNames } from "./normalize_schema.ts";

const MAX_PROBLEMS = 5;
const MAX_PROBLEM_CHARS = 300;

/** With these, a check can take exponential or quadratic time, during which the server would serve nobody. */
const COSTLY_KEYWORDS = ["pattern", "patternProperties", "$ref", "$recursiveRef", "uniqueItems"];
const MAX_CHECK_MS = 2000;

/** Leaves room for the next floats, below infinity. */
const MAX_FLOAT = 1e308;

/** Says what is wrong with a value, or returns `undefined` if it fits. */
export type SchemaCheck = (value: unknown) => string | undefined;

/** Throws an `Error` that says what is wrong with the schema. */
export function compileSchema(given: Record<string, unknown>): SchemaCheck {
  const inSchema = largeIntegers(given);
  const check = compile(given, inSchema);

  return (value) => {
    const inValue = largeIntegers(value);
    return (inValue.size === 0 ? check : compile(given, inValue.union(inSchema)))(value);
  };
}

/** `integers` are the large ones of the schema and of the values to be checked. */
function compile(given: Record<string, unknown>, integers: Set<bigint>): SchemaCheck {
  const floats = floatsFor(integers);
  const schema = normalizeSchema(forValidator(given, floats) as Record<string, unknown>) as Schema;
  const lookup = dereference(schema);
  // Draft 4 ignores the keywords beside a `$ref`. So does draft 7, whose bounds the schema has by now.
  const draft: SchemaDraft = String(given.$schema).includes("draft-04") ? "7" : "2020-12";

  const parts = Object.values(lookup).filter((part) => typeof part === "object");
  const broken = parts.find(({ $ref, __absolute_ref__ }) =>
    $ref !== undefined && !((__absolute_ref__ ?? $ref) in lookup)
  );
  if (broken) throw new Error(`The $ref ${JSON.stringify(broken.$ref)} leads to nothing in this schema.`);

  const isCostly = parts.some((part) => COSTLY_KEYWORDS.some((keyword) => keyword in part));
  const exact = new Map(floats.entries().map(([integer, float]) => [String(float), String(integer)]));
  for (const part of floats.size > 0 ? parts : []) {
    if (part.multipleOf) listMultiples(part, exact.get(String(part.multipleOf)) ?? String(part.multipleOf), floats);
  }

  return (value) => {
    const check = () => validate(forValidator(value, floats), schema, draft, lookup);
    const { valid, errors } = isCostly ? withinTimeLimit(check) : check();
    return valid
      ? undefined
      : describe(errors).replace(/-?\d(?:\.?\d)*(?:e\+\d+)?/g, (text) => exact.get(text) ?? text);
  };
}

function isLargeInteger(value: unknown): value is bigint | number {
  return typeof value === "bigint" || (Number.isInteger(value) && !Number.isSafeInteger(value));
}

function largeIntegers(value: unknown, found = new Set<bigint>()): Set<bigint> {
  if (isLargeInteger(value)) found.add(BigInt(value));
  else if (typeof value === "object" && value !== null) {
    for (const item of Object.values(value)) largeIntegers(item, found);
  }
  return found;
}

/** The validator takes no `bigint`. Each gets a float of its own, in the same order, so that they compare exactly. */
function floatsFor(integers: Set<bigint>): Map<bigint, number> {
  const floats = new Map<bigint, number>();
  let previous = -Number.MAX_VALUE;

  for (const integer of [...integers].sort((a, b) => a < b ? -1 : 1)) {
    const nearest = Math.min(Math.max(Number(integer), -MAX_FLOAT), MAX_FLOAT);
    previous = nearest > previous ? nearest : previous + Math.abs(previous) * Number.EPSILON;
    floats.set(integer, previous);
  }
  return floats;
}

/** A float cannot show whether its integer is a multiple of `divisor`, so the schema lists those that are not. */
function listMultiples(schema: Schema, divisor: string, floats: Map<bigint, number>): void {
  const [, whole, fraction = "", exponent = 0] = /^(-?\d+)\.?(\d*)(?:e(-\d+))?$/.exec(divisor)!;
  const scale = 10n ** BigInt(fraction.length - Number(exponent));
  const others = floats.keys().filter((integer) => integer * scale % BigInt(whole + fraction) !== 0n);

  (schema.allOf ??= []).push(
    { not: { enum: Array.from(others, (integer) => floats.get(integer)) } },
    { if: { enum: [...floats.values()] }, else: { multipleOf: schema.multipleOf } },
  );
  delete schema.multipleOf;
}

/** A copy without `bigint` or lone surrogates in keys, and without prototypes, where the validator would find "toString". */
function forValidator(value: unknown, floats: Map<bigint, number>): unknown {
  if (isLargeInteger(value)) return floats.get(BigInt(value));
  if (Array.isArray(value)) return value.map((item) => forValidator(item, floats));
  if (!isRecord(value)) return value;

  const copy = Object.create(null);
  for (const [key, item] of Object.entries(value)) copy[key.toWellFormed()] = forValidator(item, floats);
  return copy;
}

/** Each failure is reported for its value, and again for every object around it. The innermost report says most. */
function describe(errors: OutputUnit[]): string {
  const innermost = errors.filter(({ keywordLocation }, at) =>
    !errors[at + 1]?.keywordLocation.startsWith(`${keywordLocation}/`)
  ).filter(({ keyword }) => !/^(\$ref|additionalProperties|unevaluatedProperties)$/.test(keyword));

  return innermost.slice(0, MAX_PROBLEMS).map(({ instanceLocation, keyword, error }) => {
    const field = pointerNames(decodeURIComponent(instanceLocation)).join(".");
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
