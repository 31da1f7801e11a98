/** The text; or, if it is longer than `maxChars`, its start and `mark`. Mask secrets first, or one may be cut. */
export function clip(text: string, maxChars: number, mark = "…"): string {
  return text.length > maxChars ? text.slice(0, maxChars).toWellFormed() + mark : text;
}

/** Controls, and the characters that take no room or turn text around. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]|(?! )\p{Zs}/gu;

const SHORT: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\x1b": "\\e" };

/** Text from a script, made fit for a person to read on a terminal: nothing in it can hide or redraw anything. */
export function visible(text: string): string {
  return text.replace(UNSEEN, (char) => SHORT[char] ?? `\\u{${char.codePointAt(0)!.toString(16)}}`);
}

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
