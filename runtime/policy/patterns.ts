import { unlessThrown } from "../lib/errors.ts";

const LEADING_FLAGS = /^\(\?([aimsux]+)\)/;
const TOKEN = /\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P=\w+\)|\(\?P<|\(\?#[^)]*\)|\{,(?=\d+\})|./gsy;
const VERBOSE_TOKEN = new RegExp(`#[^\\n]*|${TOKEN.source}`, "gsy");

const PYTHON_SPELLINGS = new Map([
  ["\\A", "(?<![^])"],
  ["\\Z", "(?![^])"],
  ["\\z", "(?![^])"],
  ["(?P<", "(?<"],
  ["{,", "{0,"],
]);

/** JavaScript reads these as the bare letter, which is never what was meant. */
const UNKNOWN_ESCAPE = /^\\(?![bBcdDfknrsStuvwWx])[a-zA-Z]$/;

const SYNTAX_OR_ATOM =
  /(\(\?<?[=!])|\(\?(?:<\w+>|[a-z-]*:)|\{\d+,?\d*\}|[()|^$*+?]|(\\(?:x..|u....|c.|k<\w+>|\d+|.)|\[(?:\\.|[^\]\\])*\]|.)/gs;

const SPECIAL = /[\\^$.*+?()[\]{}|]/g;
const INVISIBLE = /[\p{Cc}\u2028\u2029]/gu;
const ESCAPE = /\\(u[0-9a-f]{4}|[^a-zA-Z0-9]|[nt])/g;
const ESCAPED_LETTERS = new Map([["n", "\n"], ["t", "\t"]]);

/** Compiles a rule written for JavaScript or for Python. Throws a `SyntaxError` that says what is wrong. */
export function compilePattern(source: string): RegExp {
  const [prefix = "", flags = ""] = LEADING_FLAGS.exec(source) ?? [];
  const isVerbose = flags.includes("x");

  const tokens = source.slice(prefix.length).match(isVerbose ? VERBOSE_TOKEN : TOKEN) ?? [];
  const meaningful = tokens.filter((token) => !isVerbose || !/^[\s#]/.test(token));
  const pattern = new RegExp(meaningful.map(translate).join(""), [..."ims"].filter((f) => flags.includes(f)).join(""));

  // V8 reports a pattern that is too large only when it first runs.
  pattern.test("");
  return pattern;
}

/** Whether a rule could match a text that starts like this. When in doubt, it says yes. */
export function mayMatchStart(source: string, start: string): boolean {
  const pattern = compilePattern(source);

  // Every atom may also match where the known part of the text ends, and every lookaround passes.
  const partial = pattern.source.replaceAll("(?<![^])", "^").replace(
    SYNTAX_OR_ATOM,
    (token, lookaround, atom) => lookaround ? "(?:|" : atom ? `(?:${atom}|$)` : token,
  );
  return unlessThrown(() => new RegExp(partial, pattern.flags).test(start)) ?? true;
}

/** The anchored rule that matches this text and no other. */
export function literalPattern(text: string): string {
  const escaped = text.replace(SPECIAL, "\\$&").replaceAll("\n", "\\n").replaceAll("\t", "\\t");
  return `^${escaped.replace(INVISIBLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)}$`;
}

/** The inverse of `literalPattern`. Returns `undefined` for a rule that is not of that form. */
export function literalText(source: string): string | undefined {
  if (!source.startsWith("^") || !source.endsWith("$")) return undefined;

  const body = source.slice(1, -1);
  if (body.replace(ESCAPE, "").search(SPECIAL) >= 0) return undefined;

  return body.replace(ESCAPE, (_, escaped: string) => {
    if (escaped.length > 1) return String.fromCharCode(parseInt(escaped.slice(1), 16));
    return ESCAPED_LETTERS.get(escaped) ?? escaped;
  });
}

function translate(token: string): string {
  if (token.startsWith("(?#")) return "";
  if (token.startsWith("(?P=")) return `\\k<${token.slice(4, -1)}>`;
  if (token.startsWith("[")) return translateClass(token);

  return PYTHON_SPELLINGS.get(token) ?? checkEscape(token);
}

function translateClass(token: string): string {
  if (/\[:[a-z]+:\]$/.test(token)) throw new SyntaxError("Classes such as [:space:] are not supported; use \\s or \\w");

  return token.replace(/\\./gs, checkEscape).replace(/^(\[\^?)\](?=.)/s, "$1\\]");
}

function checkEscape(token: string): string {
  if (UNKNOWN_ESCAPE.test(token)) throw new SyntaxError(`Unknown escape ${token}`);
  return token;
}

const WILDCARD_TOKEN = /\[[!^]?\]?[^\][]{0,64}\]|./gs;

/** Matches a whole text against `*`, `?` and `[a-z]`. Unlike a regular expression, many stars cannot make it slow. */
export function matchesWildcard(wildcard: string, text: string): boolean {
  const tokens = wildcard.match(WILDCARD_TOKEN) ?? [];
  let next = 0;
  let position = 0;
  let retry: { next: number; position: number } | undefined;

  while (position < text.length) {
    const token = tokens[next];

    if (token === "*") {
      retry = { next: ++next, position };
    } else if (token !== undefined && matchesCharacter(token, text.charAt(position))) {
      next++;
      position++;
    } else if (retry) {
      next = retry.next;
      position = ++retry.position;
    } else {
      return false;
    }
  }

  return tokens.slice(next).every((token) => token === "*");
}

export function hasWildcard(text: string): boolean {
  return /[*?]|\[[^[\]]+\]/.test(text);
}

function matchesCharacter(token: string, char: string): boolean {
  if (token.length === 1) return token === "?" || token === char;

  const isNegated = /^\[[!^]/.test(token);
  const ranges = token.slice(isNegated ? 2 : 1, -1).match(/.-.|./gs) ?? [];
  return ranges.some((range) => range.charAt(0) <= char && char <= range.slice(-1)) !== isNegated;
}
