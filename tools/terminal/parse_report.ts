/** A shell at one moment. */
export interface Report {
  /** Absent if the shell could not tell. */
  cwd: string | undefined;
  exported: ReadonlyMap<string, string>;
}

/** A value as bash prints it: `"…"`, `$'…'`, or `'…'` with `\'` for each quote. */
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|\$'(?:[^'\\]|\\.)*'|(?:'[^']*'|\\')+`;

/** One exported variable. The value is absent if it is unset, and in brackets if it is an array. */
const DECLARATION = new RegExp(
  String.raw`^(?:declare -\w*x\w*|export(?: -\w+)?) (\w+)(?:=(?:(${QUOTED})|[^\n]*))?$`,
  "gms",
);

/** Variables that bash keeps for itself, and those of report.sh. */
const NOT_CARRIED = /^(_|PWD|SHLVL|SHELLOPTS|BASHOPTS|__talaria_\w*)$/;

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", E: "\x1b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Reads what `__talaria_describe` in report.sh sent. */
export function parseReport(word: string, mark: string): Report {
  // Until the last step each character stands for one byte, as it does to bash.
  const text = unquote(word);
  const split = text.lastIndexOf(mark);

  const exported = new Map<string, string>();
  for (const [, name = "", value] of text.slice(0, split).matchAll(DECLARATION)) {
    if (value && !NOT_CARRIED.test(name)) exported.set(name, fromUtf8(unquote(value)));
  }

  const cwd = fromUtf8(text.slice(split + mark.length, -"\n.".length));
  return { cwd: cwd.startsWith("/") ? cwd : undefined, exported };
}

function unquote(word: string): string {
  if (word.startsWith('"')) return word.slice(1, -1).replace(/\\(["$`\\\n])/g, "$1");
  if (!word.startsWith("$")) return word.replace(/'([^']*)'|\\(')/g, "$1$2");

  return word.slice(2, -1).replace(/\\(?:([0-7]{3})|(.))/gs, (_escape, octal: string | undefined, letter: string) => {
    return octal ? String.fromCharCode(parseInt(octal, 8)) : ESCAPES[letter] ?? letter;
  });
}

function fromUtf8(bytes: string): string {
  if (!/[\x80-\xff]/.test(bytes)) return bytes;
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
}
