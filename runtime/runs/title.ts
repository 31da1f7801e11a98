import type { Secrets } from "../lib/secrets.ts";

const TITLE_CHARS = 80;

/** Only the start of a script is searched for its title. */
const SEARCHED_CHARS = 4000;

/** What scripts start with, whatever they do. */
const PREAMBLE = new RegExp(
  `^(?:${
    [
      /[\s;]+/,
      /#!.*|#.*\bcoding[:=].*/,
      /# \/\/\/ script[^]*?\n# \/\/\//,
      /(?:from [\w.]+ )?import\s(?:[^\n;({]|\([^)]*\)|\{[^}]*\})*/,
      /(?:const|let|var) (?:\w+|\{[^}]*\}) = (?:require|await import)\([^)]*\)[\w.]*(?=[;\r\n])/,
      /["']use strict["']|pass(?= *[\r\n])/,
      // A line with only punctuation, such as a ruler or the opening of a docstring.
      /[-#/*="' ]+(?=[\r\n])/,
    ].map(({ source }) => source).join("|")
  })`,
);

/** The line by which a script is listed: its first after any imports and headers, or else its very first. */
export function titleOf(code: string, secrets: Secrets): string {
  const head = code.slice(0, SEARCHED_CHARS);

  let start = 0;
  for (let match; (match = PREAMBLE.exec(head.slice(start)));) start += match[0].length;

  const [line] = /\S.*/.exec(start < head.length ? code.slice(start) : code)!;
  return secrets.mask(line).slice(0, TITLE_CHARS).toWellFormed().replaceAll("\0", "");
}
