import type { z } from "zod";
import { type KeyPath, valueAt } from "./key_path.ts";

type Issue = z.core.$ZodIssue;

export interface Problem {
  path: KeyPath;
  message: string;
}

export interface Checked<Config> {
  /** Absent when there are problems. */
  config?: Config;
  problems: Problem[];
  unknownKeys: KeyPath[];
}

const NUMBER = /^[-+]?\d[\d_]*(\.\d+)?$/;
const YAML_TERMS: Readonly<Record<string, string>> = {
  array: "a list, such as [a, b]",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
  object: "a section of keys and values",
  record: "a section of keys and values",
  string: "text (put it in quotes)",
};

/** Validates `settings`, and mutates it: unknown keys are dropped, and strings are converted to the expected type. */
export function checkSettings<Schema extends z.ZodType>(schema: Schema, settings: unknown): Checked<z.output<Schema>> {
  const unknownKeys: KeyPath[] = [];

  function repair(issue: Issue): boolean {
    if (issue.code === "invalid_type") return convert(settings, issue.path, issue.expected);
    if (issue.code === "invalid_union") return wrongTypeIssues(issue).some(repair);
    if (issue.code !== "unrecognized_keys") return false;

    const section = Object(valueAt(settings, issue.path));
    const present = issue.keys.filter((key) => Object.hasOwn(section, key));
    for (const key of present) {
      delete section[key];
      unknownKeys.push([...issue.path, key]);
    }
    return present.length > 0;
  }

  while (true) {
    // Compiling a parser for each section would take longer than using it once or twice.
    const parsed = schema.safeParse(settings, { jitless: true });
    if (parsed.success) return { config: parsed.data, problems: [], unknownKeys };

    const issues = parsed.error.issues.flatMap(narrowUnion);
    const repaired = issues.filter(repair);
    if (repaired.length === 0) return { problems: issues.map((issue) => describe(issue, settings)), unknownKeys };
  }
}

/** If only one member of a union has the value's type, only that member's issues are useful. */
function narrowUnion(issue: Issue): Issue[] {
  if (issue.code !== "invalid_union") return [issue];

  const [matching, ...others] = issue.errors.filter((side) => !side.some(isWrongType));
  if (!matching || others.length > 0) return [issue];
  return matching.flatMap((inner) => narrowUnion({ ...inner, path: [...issue.path, ...inner.path] }));
}

function isWrongType(issue: Issue): boolean {
  return issue.path.length === 0 && (issue.code === "invalid_type" || issue.code === "invalid_value");
}

function wrongTypeIssues(union: z.core.$ZodIssueInvalidUnion): Issue[] {
  return union.errors.flat().filter(isWrongType).map((issue) => ({ ...issue, path: union.path }));
}

/** Variables expand to text, and Hermes' YAML 1.1 spells booleans as `yes` or `off`, which YAML 1.2 reads as text. */
function convert(settings: unknown, path: KeyPath, expected: string): boolean {
  const value = valueAt(settings, path);
  const key = path.at(-1);
  if (typeof value !== "string" || key === undefined) return false;

  const converted = fromText(value.trim(), expected);
  return converted !== undefined && Reflect.set(Object(valueAt(settings, path.slice(0, -1))), key, converted);
}

function fromText(text: string, expected: string): number | boolean | undefined {
  if (expected === "number" && NUMBER.test(text)) return Number(text.replaceAll("_", ""));
  if (expected === "boolean" && /^(true|yes|on|1)$/i.test(text)) return true;
  if (expected === "boolean" && /^(false|no|off|0)$/i.test(text)) return false;
  return undefined;
}

/** The message never quotes the value, which may be a secret. */
function describe(issue: Issue, settings: unknown): Problem {
  const { path } = issue;
  const hasOwnMessage = !issue.message.startsWith("Invalid input");
  const wanted = expectedTerms(issue);

  if (issue.code === "invalid_key" && issue.issues[0]) return { path, message: withFullStop(issue.issues[0].message) };
  if (hasOwnMessage || wanted.length === 0) return { path, message: withFullStop(issue.message) };

  const missing = valueAt(settings, path) === undefined ? "This key is required. " : "";
  return { path, message: `${missing}Expected ${wanted.join(", or ")}.` };
}

function expectedTerms(issue: Issue): string[] {
  if (issue.code === "invalid_union") return wrongTypeIssues(issue).flatMap(expectedTerms);
  if (issue.code === "invalid_value") return issue.values.map(String);
  return issue.code === "invalid_type" ? [YAML_TERMS[issue.expected] ?? issue.expected] : [];
}

function withFullStop(message: string): string {
  return message.replace(/(?<![.?])$/, ".");
}
