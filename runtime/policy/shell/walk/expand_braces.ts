import type { Budget } from "./budget.ts";

// Private-use characters tell the braces that expand from those that were quoted or came out of a variable.
const OPEN = "\uE000";
const COMMA = "\uE001";
const CLOSE = "\uE002";
const INNERMOST = /\uE000([^\uE000\uE002]*)\uE002/;
const RANGE = /^(-?\w+)\.\.(-?\w+)(\.\.-?\d+)?$/;

/** Marks the braces and commas in unquoted text as ones that expand. */
export function markBraces(text: string): string {
  return text.replaceAll("{", OPEN).replaceAll(",", COMMA).replaceAll("}", CLOSE);
}

/** Expands marked braces. A range gives its two ends, which is enough to tell what kind of thing it names. */
export function expandBraces(marked: string, budget: Budget): string[] {
  budget.spend(marked.length);

  const match = INNERMOST.exec(marked);
  if (!match) return [marked.replaceAll(OPEN, "{").replaceAll(COMMA, ",").replaceAll(CLOSE, "}")];

  const before = marked.slice(0, match.index);
  const after = marked.slice(match.index + match[0].length);
  const expanded = choices(match[1] ?? "").flatMap((choice) => expandBraces(before + choice + after, budget));
  return [...new Set(expanded)];
}

function choices(body: string): string[] {
  if (body.includes(COMMA)) return body.split(COMMA);
  return RANGE.exec(body)?.slice(1, 3) ?? [`{${body}}`];
}
