import { extname } from "node:path";
import { readText, readTextFile, withUnixLineEnds } from "../runtime/config/read_text.ts";
import { messageOf } from "../runtime/lib/errors.ts";
import { isRecord, parseJson } from "../runtime/lib/json.ts";
import { MAX_FRAME_BYTES } from "../runtime/lib/limits.ts";
import type { Language } from "../runtime/process/frames.ts";
import { findLanguage } from "../runtime/runs/language.ts";
import { UsageError } from "./flags.ts";

const CHOICES = "--language python, javascript or typescript";

/** Reads a file, or stdin for `-`. The runtime applies the limit on a script's size; the one here bounds the read. */
export async function readScript(file: string, given?: string): Promise<{ code: string; language?: Language }> {
  const chosen = given === undefined ? undefined : languageNamed(given);

  const code = await readFileOrStdin(file);
  if (code === undefined) {
    const advice = /[(\n]/.test(file) ? " To run code that is in no file, pipe it to `talaria run -`." : "";
    throw new UsageError(`The script ${file} does not exist.${advice}`);
  }
  return { code: withUnixLineEnds(code), language: file === "-" ? chosen : chosen ?? languageOf(file) };
}

function readFileOrStdin(file: string): Promise<string | undefined> {
  return file === "-" ? readText(Deno.stdin.readable, "stdin", MAX_FRAME_BYTES) : readTextFile(file, MAX_FRAME_BYTES);
}

export function languageNamed(given: string): Language {
  const language = findLanguage(given);

  if (!language) throw new UsageError(`There is no language "${given}". Use ${CHOICES}.`);
  return language;
}

function languageOf(file: string): Language {
  const language = findLanguage(extname(file).slice(1));

  if (!language) throw new UsageError(`The extension of ${file} does not tell its language. Add ${CHOICES}.`);
  return language;
}

const EXAMPLE = `such as '{"path": "a.txt"}', or @FILE`;

/** Takes the JSON itself or, as curl does, `@` and the name of a file that holds it, or `@-` for stdin. */
export async function readJsonObject(given: string, what: string): Promise<Record<string, unknown>> {
  const text = given.startsWith("@") ? await readFileOrStdin(given.slice(1)) : given;
  if (text === undefined) throw new UsageError(`${what}: The file ${given.slice(1)} does not exist.`);

  let value: unknown;
  try {
    value = parseJson(text);
  } catch (error) {
    throw new UsageError(`${what} must be a JSON object, ${EXAMPLE}. ${messageOf(error)}`);
  }

  if (!isRecord(value)) throw new UsageError(`${what} must be a JSON object, ${EXAMPLE}.`);
  return value;
}
