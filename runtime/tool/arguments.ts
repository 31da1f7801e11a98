import { z } from "zod";
import { ToolError } from "../lib/errors.ts";
import { isRecord } from "../lib/json.ts";
import { keepSpellingDeep } from "../lib/json_spelling.ts";
import { nearest } from "../lib/nearest.ts";
import type { Tool } from "./tool.ts";

type Signature<Input extends z.ZodType> = Pick<Tool<Input>, "name" | "input" | "aliases">;

/**
 * Validates a call's arguments, forgiving what models and Hermes scripts commonly send: an alias, `null` for an absent
 * argument, and a number or a boolean in quotes.
 */
export function parseArguments<Input extends z.ZodType>(tool: Signature<Input>, given: unknown): z.output<Input> {
  const args = given ?? {};
  if (!isRecord(args)) {
    throw new ToolError("invalid_arguments", `The arguments of ${tool.name} must be an object of names and values.`);
  }

  const named = tool.aliases ? resolveAliases(tool.name, args, tool.aliases) : args;
  const restored = (parsed: unknown) =>
    keepSpellingDeep(args, keepProtoKeys(tool.input, named, parsed)) as z.output<Input>;

  const asGiven = tool.input.safeParse(named);
  if (asGiven.success) return restored(asGiven.data);

  const repaired = tool.input.safeParse(repair(named, asGiven.error.issues));
  if (repaired.success) return restored(repaired.data);

  const problems = repaired.error.issues.slice(0, 5).map((issue) => describe(issue, tool.input));
  throw new ToolError("invalid_arguments", `Invalid arguments for ${tool.name}. ${problems.join(" ")}`);
}

/** The validated arguments without defaults that the caller did not give. Rules and approvers see these. */
export function withoutDefaults({ aliases = {} }: Signature<z.ZodType>, parsed: unknown, given: unknown): unknown {
  if (!isRecord(parsed)) return parsed;

  const names = new Set(Object.keys(given ?? {}).map((name) => Object.hasOwn(aliases, name) ? aliases[name] : name));
  return Object.fromEntries(Object.entries(parsed).filter(([name]) => names.has(name)));
}

function resolveAliases(
  tool: string,
  args: Record<string, unknown>,
  aliases: Readonly<Record<string, string | null>>,
): Record<string, unknown> {
  const resolved = { ...args };

  for (const [alias, name] of Object.entries(aliases)) {
    const value = resolved[alias] ?? null;
    delete resolved[alias];
    if (name === null || value === null) continue;

    if ((resolved[name] ?? value) !== value) {
      throw new ToolError("invalid_arguments", `${alias} is another name for ${name} in ${tool}. Give only one.`);
    }
    resolved[name] = value;
  }
  return resolved;
}

/** Changes only the top-level arguments that the schema rejected. */
function repair(args: Record<string, unknown>, issues: z.core.$ZodIssue[]): Record<string, unknown> {
  const repaired = { ...args };

  for (const issue of issues) {
    const [name, ...deeper] = issue.path;
    if (typeof name !== "string" || deeper.length > 0) continue;

    const value = args[name];
    if (value === null) delete repaired[name];
    else if (typeof value === "string" && issue.code === "invalid_type") {
      repaired[name] = unquote(value, issue.expected);
    }
  }
  return repaired;
}

export function unquote(text: string, expected: string): unknown {
  if (expected === "number" && /^-?\d{1,15}(\.\d+)?$/.test(text)) return Number(text);
  if (expected === "boolean" && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return text;
}

function describe(issue: z.core.$ZodIssue, schema: z.ZodType): string {
  const field = issue.path.join(".");

  if (issue.code === "unrecognized_keys" && field === "" && schema instanceof z.ZodObject) {
    const [unknown = ""] = issue.keys;
    const known = nearest(unknown, Object.keys(schema.shape), Infinity);
    return `There is no argument "${unknown}". The arguments are: ${known.join(", ") || "none"}.`;
  }

  const message = issue.message.replace(/\.?$/, ".");
  return field === "" ? message : `${field}: ${message}`;
}

const PROTO = "__proto__";

/** Zod drops a key named `__proto__` from an object of free keys. This puts it back, in its place, at any depth. */
function keepProtoKeys(schema: z.core.$ZodType, given: unknown, parsed: unknown): unknown {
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
