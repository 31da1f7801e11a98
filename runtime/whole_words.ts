/** Longer than any secret is likely to be. */
const MAX_WORD_CHARS = 500;

/**
 * Where the unfinished word at the end of `text` starts. Text that is cut there never has a secret cut in two, which
 * masking would miss. Looking for the secrets themselves would let a script guess them by where the cuts fall.
 */
export function lastWordStart(text: string): number {
  for (let at = text.length; at > text.length - MAX_WORD_CHARS; at--) {
    if (at === 0 || isBreak(text[at - 1]!)) return at;
  }
  return text.length;
}

/** As `lastWordStart`, for a secret that has spaces in it. In a long line, it goes by words. */
export function lastLineStart(text: string): number {
  const start = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
  return text.length - start < MAX_WORD_CHARS ? start : lastWordStart(text);
}

/** Where the word at the start of `text`, which may have begun before it, ends. */
export function firstWordEnd(text: string): number {
  return Math.max(0, text.slice(0, MAX_WORD_CHARS).split("").findIndex(isBreak));
}

function isBreak(char: string): boolean {
  return " \t\r\n\"',".includes(char);
}
