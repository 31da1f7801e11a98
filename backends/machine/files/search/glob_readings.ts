import { ToolError } from "../../../../runtime/lib/errors.ts";

/** What hides a brace, a template's `{{name}}`, or braces that hold no list. */
const BRACES = /\\.|\[[^\]/]*\]|(\{\{[^{},]*\}\})|\{([^{},\\]*)\}/g;
/** A list with an empty alternative, such as `{,.min}`. */
const OPTIONAL = /(?<!\\)\{(?:,[^{}]*|[^{}]*,(?:,[^{}]*)?)\}/;
const SEQUENCE = /^(?:(-?\d{1,15})\.\.(-?\d{1,15})|([a-z])\.\.([a-z])|([A-Z])\.\.([A-Z]))(?:\.\.-?([1-9]\d{0,14}))?$/;
const MAX_SEQUENCE_LENGTH = 1000;

/** An escaped character, a route such as `[[...slug]]`, or anything else in brackets. */
const BRACKETS = /(\\.|\[\[[^[\]/]+\]\]|\[[!^]?\]?[^\]/]*\])/;
const NAME = /^\[\[?[\p{L}\p{N}_.][\p{L}\p{N}_.= -]*\]\]?$/u;
const RANGES = /^\[(\w-\w)+\]$/;

/** Each further part in brackets doubles the readings. */
const MAX_READINGS = 32;

/** ripgrep has none of these. */
const POSIX_CLASSES: Readonly<Record<string, string>> = {
  alnum: "a-zA-Z0-9",
  alpha: "a-zA-Z",
  digit: "0-9",
  lower: "a-z",
  upper: "A-Z",
  xdigit: "0-9a-fA-F",
};

/**
 * The plain globs that a caller's glob stands for. `[id]` is a set of characters, and also a common folder name in web
 * projects, so it matches either. Listings and searches both use these, and so agree.
 */
export function globReadings(glob: string): string[] {
  return withoutEmptyAlternatives(glob, MAX_READINGS).filter(Boolean).flatMap(bracketReadings);
}

/** ripgrep ignores an empty alternative, so that becomes a glob of its own. */
function withoutEmptyAlternatives(glob: string, room: number): string[] {
  const [list] = OPTIONAL.exec(glob) ?? [];
  if (list === undefined) return [glob];
  if (room < 2) throw new ToolError("invalid_arguments", "The glob has too many empty alternatives. Use fewer.");

  const others = list.slice(1, -1).split(",").filter(Boolean);
  return ["", others.length > 1 ? `{${others}}` : others.join("")]
    .flatMap((part) => withoutEmptyAlternatives(glob.replace(OPTIONAL, () => part), room / 2));
}

function bracketReadings(glob: string): string[] {
  const parts = glob.replace(/\[:(\w+):\]/g, (found, name) => {
    return Object.hasOwn(POSIX_CLASSES, name) ? POSIX_CLASSES[name]! : found;
  })
    .replace(BRACES, (found, template?: string, inner?: string) => {
      if (template === undefined && inner === undefined) return found;

      const name = found.replace(/[{}]/g, "\\$&");
      return inner ? `{${sequenceIn(inner) ?? inner},${name}}` : name;
    })
    // To ripgrep, this would start a comment.
    .replace(/^#/, "\\#")
    .split(BRACKETS).map(readingsOf);

  if (parts.reduce((count, { length }) => count * length, 1) > MAX_READINGS) {
    return [0, -1].map((at) => parts.map((readings) => readings.at(at)).join(""));
  }
  return parts.reduce((starts, readings) => starts.flatMap((start) => readings.map((part) => start + part)), [""]);
}

/** The items of a sequence such as `1..3`, `01..12`, `a..e` or `0..10..2`, as bash expands it. ripgrep has none. */
function sequenceIn(text: string): string[] | undefined {
  const [, first, last, step = "1"] = SEQUENCE.exec(text)?.filter((part) => part !== undefined) ?? [];
  if (first === undefined || last === undefined) return undefined;

  const isNumeric = /\d/.test(first);
  const valueOf = (end: string) => isNumeric ? Number(end) : end.charCodeAt(0);
  const distance = valueOf(last) - valueOf(first);
  const length = Math.floor(Math.abs(distance) / Number(step)) + 1;
  if (length > MAX_SEQUENCE_LENGTH) {
    throw new ToolError("invalid_arguments", `{${text}} has more than ${MAX_SEQUENCE_LENGTH} items. Use [0-9] or *.`);
  }

  const width = [first, last].some((end) => /^-?0\d/.test(end)) ? Math.max(first.length, last.length) : 0;
  return Array.from({ length }, (_, at) => {
    const value = valueOf(first) + Math.sign(distance) * at * Number(step);
    if (!isNumeric) return String.fromCharCode(value);
    return value < 0 ? `-${String(-value).padStart(width - 1, "0")}` : String(value).padStart(width, "0");
  });
}

function readingsOf(part: string): string[] {
  if (!NAME.test(part)) return [part];

  // In "[user-id]", "r-i" is not a range, and ripgrep would reject it.
  const isSet = !part.startsWith("[[") && part.slice(1, -1).matchAll(/(.)-(.)/gu).every(([, from, to]) => from! <= to!);
  const name = part.replace(/[[\]]/g, "\\$&");
  if (!isSet) return [name];
  return RANGES.test(part) ? [part] : [part, name];
}
