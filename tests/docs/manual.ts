import { globSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "..", "..");

const FENCE = /^( *)(`{3,})(\w*).*\n([^]*?)^\1\2$/gm;
const LANGUAGES = { js: "javascript", ts: "typescript", py: "python", bash: "sh", yml: "yaml" };

/** README.md and every page under docs/. `prose` is a page without its fenced blocks. */
export function pages() {
  return ["README.md", ...globSync("docs/**/*.md", { cwd: ROOT }).sort()].map((path) => {
    const text = Deno.readTextFileSync(join(ROOT, path));
    return { path, text, prose: text.replace(FENCE, "") };
  });
}

/** The fenced blocks of every page, or those in some languages. `place` is a file and a line. */
export function blocks(...languages) {
  return pages().flatMap(({ path, text }) =>
    Array.from(text.matchAll(FENCE), ({ 1: indent, 3: tag, 4: code, index }) => ({
      page: path,
      place: `${path}:${text.slice(0, index).split("\n").length}`,
      language: LANGUAGES[tag] ?? tag,
      code: code.replaceAll(new RegExp(`^${indent}`, "gm"), ""),
    }))
  ).filter(({ language }) => languages.length === 0 || languages.includes(language));
}
