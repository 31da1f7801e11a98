import { z } from "zod";
import { type Language, LANGUAGES } from "../process/frames.ts";

const NAMES: Record<Language, string[]> = {
  python: ["python", "python3", "py", "py3"],
  javascript: ["javascript", "js", "mjs", "node", "nodejs"],
  typescript: ["typescript", "ts", "mts"],
};

/** By any of the names that people and models use: in an argument, on a fence, or as a file's extension. */
export function languageNamed(name: string): Language | undefined {
  return LANGUAGES.find((language) => NAMES[language].includes(name.trim().toLowerCase()));
}

/** Takes any of those names, and shows one. */
export const languageName = z.preprocess(
  (given: Language) => typeof given === "string" ? languageNamed(given) ?? given : given,
  z.enum(LANGUAGES),
);
