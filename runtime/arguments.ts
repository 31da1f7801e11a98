import { z } from "zod";
import { isRecord } from "./json.ts";
import { keepProtoKeys } from "./keep_proto_keys.ts";
import { nearest } from "./nearest.ts";
import type { Tool } from "./tool.ts";
import { ToolError } from "./tool_error.ts";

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
  const asGiven = tool.input.safeParse(named);
  if (asGiven.success) return keepProtoKeys(tool.input, named, asGiven.data) as z.output<Input>;

  const repaired = tool.input.safeParse(repair(named, asGiven.error.issues));
  if (repaired.success) return keepProtoKeys(tool.input, named, repaired.data) as z.output<Input>;

  const problems = repaired.error.issues.slice(0, 5).map((issue) => describe(issue, tool.input));
  throw new ToolError("invalid_arguments", `Invalid arguments for ${tool.name}. ${problems.join(" ")}`);
}

/** Validated arguments, less the defaults that the caller did not give: the call as rules and people see it. */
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

/** Changes only the top-level arguments that the schema refused. */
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
