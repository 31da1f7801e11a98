/** Cuts text to `maxChars` and appends `mark`. Mask secrets first, because a secret cut in two no longer matches. */
export function clip(text: string, maxChars: number, mark = "…"): string {
  return text.length > maxChars ? text.slice(0, maxChars).toWellFormed() + mark : text;
}

/** Control characters, and characters that are invisible or change the direction of text. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]|(?! )\p{Zs}/gu;

const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\x1b": "\\e" };

/** Escapes untrusted text for a terminal, so that it cannot hide or redraw anything. */
export function visible(text: string): string {
  return text.replace(INVISIBLE, (char) => SHORT_ESCAPES[char] ?? `\\u{${char.codePointAt(0)!.toString(16)}}`);
}

/** Longer than any secret is likely to be. */
const MAX_WORD_CHARS = 500;

/**
 * The index at which the last word of `text` starts. Cutting there never splits a secret, which masking would then
 * miss. Cutting around the secrets themselves would let a script guess them from where the cuts fall.
 */
export function lastWordStart(text: string): number {
  for (let at = text.length; at > text.length - MAX_WORD_CHARS; at--) {
    if (at === 0 || isBreak(text[at - 1]!)) return at;
  }
  return text.length;
}

/** Like `lastWordStart`, but also keeps secrets with spaces whole. A long line falls back to `lastWordStart`. */
export function lastLineStart(text: string): number {
  const start = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
  return text.length - start < MAX_WORD_CHARS ? start : lastWordStart(text);
}

/** The index at which the first word of `text` ends. That word may be the tail of one that was cut. */
export function firstWordEnd(text: string): number {
  return Math.max(0, text.slice(0, MAX_WORD_CHARS).split("").findIndex(isBreak));
}

function isBreak(char: string): boolean {
  return " \t\r\n\"',".includes(char);
}
