import { z } from "zod";
import { ToolError } from "../lib/errors.ts";
import { type Language, LANGUAGES } from "../process/frames.ts";

const NAMES: Record<Language, string[]> = {
  python: ["python", "python3", "py", "py3"],
  javascript: ["javascript", "js", "mjs", "cjs", "node", "nodejs"],
  typescript: ["typescript", "ts", "mts"],
};

const OPENING = /^(`{3,}|~{3,})[ \t]*([^\s`]*)[^`\r\n]*(?=[\r\n])/;

/** Accepts the names that people and models use in an argument, on a fence, or as a file extension. */
export function findLanguage(name: string): Language | undefined {
  return LANGUAGES.find((language) => NAMES[language].includes(name.trim().toLowerCase()));
}

/** Accepts all of those names, but its JSON Schema lists one for each language. */
export const languageName = z.preprocess(
  (given: Language) => typeof given === "string" ? findLanguage(given) ?? given : given,
  z.enum(LANGUAGES),
);

/**
 * Removes a Markdown fence around the whole script, and decides its language. The fence's lines become blank, so line
 * numbers still match the text that was sent.
 */
export function unfence(code: string, given: Language | undefined): { code: string; language: Language } {
  const text = code.trim();
  const [opening, fence = "", tag = ""] = OPENING.exec(text) ?? [];
  if (opening === undefined) return { code, language: given ?? "python" };

  const lastLine = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
  if (!/^(`+|~+)$/.test(text.slice(lastLine).trim()) || !text.endsWith(fence)) {
    throw invalid(`The script opens with a Markdown fence, but its last line is not ${fence}. Send only the script.`);
  }

  const before = code.slice(0, code.indexOf(fence));
  const indent = before.slice(before.lastIndexOf("\n") + 1).replace(/[^ \t]/g, "");
  const body = text.slice(opening.length, lastLine).replaceAll(`\n${indent}`, "\n");
  if (body.trim() === "") throw invalid("The script is blank.");

  return { code: before.replace(/[^\n]/g, "") + body, language: given ?? languageTagged(tag) };
}

function languageTagged(tag: string): Language {
  const language = findLanguage(tag || "python");
  if (language) return language;

  throw invalid(
    `The fence says ${JSON.stringify(tag.slice(0, 40))}, but a script is python, javascript or typescript.`,
  );
}

function invalid(problem: string): ToolError {
  return new ToolError("invalid_arguments", `code: ${problem}`);
}
