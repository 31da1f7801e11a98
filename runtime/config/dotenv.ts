/** Reads and edits `.env`. The format is as python-dotenv reads it, except that `$` is never special. */

import { join } from "node:path";
import { unlessThrown } from "../lib/errors.ts";
import { brokenLinkWarnings, readTextFile, withUnixLineEnds } from "./read_text.ts";

const ASSIGNMENT = /[ \t]*(?:export[ \t]+)?(?<name>[A-Za-z_][\w.-]*)[ \t]*=/;
const QUOTED = /[ \t]*(?:"(?<double>[^"\\]*(?:\\[^][^"\\]*)*)"|'(?<single>[^']*)')[ \t]*(?:#(?<comment>[^\n]*))?/;
const BARE = /(?![ \t]*["'])(?<bare>[^\n]*)/;
const STATEMENT = new RegExp(`(?:${ASSIGNMENT.source}(?:${QUOTED.source}|${BARE.source})|[^\\n]*)(?:\\n|$)`, "g");

const BLANK_OR_COMMENT = /^\s*(#|$)/;
const NEEDS_NO_QUOTES = /^[\w.,:/@%+=-]*$/;
const UNESCAPED: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\" };

/** `text` must have Unix line ends. */
export function parseDotenv(text: string): { values: Record<string, string>; badLines: number[] } {
  const values = new Map<string, string>();
  const badLines: number[] = [];
  let line = 1;

  for (const { 0: statement, groups = {} } of text.matchAll(STATEMENT)) {
    if (groups.name) values.set(groups.name, valueOf(groups));
    else if (!BLANK_OR_COMMENT.test(statement)) badLines.push(line);

    line += statement.split("\n").length - 1;
  }
  return { values: Object.fromEntries(values), badLines };
}

/** Every name and value, including those that are commented out or set again later. */
export function assignmentsIn(text: string): [name: string, value: string][] {
  return Array.from(text.replace(/^[ \t]*#+/gm, "").matchAll(STATEMENT))
    .flatMap(({ groups }): [string, string][] => groups?.name ? [[groups.name, valueOf(groups)]] : []);
}

/** Sets `name`, and leaves every other line as it was. */
export function editDotenv(text: string, name: string, value: string): string {
  const assignment = `${name}=${quote(value)}`;
  const statements = Array.from(text.matchAll(STATEMENT));

  if (!statements.some(({ groups }) => groups?.name === name)) {
    return text === "" || text.endsWith("\n") ? `${text}${assignment}\n` : `${text}\n${assignment}\n`;
  }
  return statements.map(({ 0: source, groups }) => {
    if (groups?.name !== name) return source;

    const comment = groups.comment ?? /[ \t]#(.*)/s.exec(groups.bare ?? "")?.[1];
    return `${/^\s*export\s/.test(source) ? "export " : ""}${assignment}${comment ? ` #${comment}` : ""}\n`;
  }).join("");
}

function valueOf({ double, single, bare = "" }: Record<string, string | undefined>): string {
  if (double !== undefined) return double.replace(/\\(.)/g, (escape, char) => UNESCAPED[char] ?? escape);
  return single ?? bare.replace(/[ \t]#.*/s, "").trim();
}

function quote(value: string): string {
  if (NEEDS_NO_QUOTES.test(value)) return value;
  if (!/['\\\r\n]/.test(value)) return `'${value}'`;

  const escaped = value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("\r", "\\r");
  return `"${escaped}"`;
}

export interface LoadedEnvironment {
  /** What `.env` in the home folder sets. */
  secrets: Record<string, string>;
  /** The secrets, overlaid by the process's own variables. */
  env: Record<string, string>;
  warnings: string[];
}

export async function loadEnvironment(home: string): Promise<LoadedEnvironment> {
  const file = join(home, ".env");
  const text = await readTextFile(file);
  const { values: secrets, badLines } = parseDotenv(withUnixLineEnds(text ?? ""));

  const warnings = text === undefined ? brokenLinkWarnings(file) : badLines.slice(0, 3)
    .map((line) => `${file}:${line}: Ignored. Expected NAME=value, with any quotes closed.`);
  const env = { ...secrets, ...Deno.env.toObject() };
  return { secrets, env: env.USER && env.HOME ? env : { ...accountVariables(), ...env }, warnings };
}

/** A login sets these, but a container or a service manager may not. */
function accountVariables(): Record<string, string> {
  const account = unlessThrown(() => process.getBuiltinModule("node:os").userInfo());
  return account ? { USER: account.username, HOME: account.homedir } : {};
}
