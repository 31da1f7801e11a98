import { distance } from "fastest-levenshtein/esm/mod.js";

/** The known names that are closest to a mistyped one, best first. */
export function nearest(name: string, known: Iterable<string>, count = 3): string[] {
  const typed = name.slice(0, 100).toLowerCase();

  return Array.from(known, (candidate) => ({ candidate, edits: distance(typed, candidate.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits)
    .slice(0, count)
    .map(({ candidate }) => candidate);
}

/** A name without its case and its separators. */
export function lettersOf(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

/** Whether two names differ only in case, in separators, or by a slip: one in a short name, and two in a longer one. */
export function resembles(typed: string, known: string): boolean {
  const [a, b] = [lettersOf(typed), lettersOf(known)];
  const sorted = (letters: string) => [...letters].sort().join("");

  const edits = distance(a, b);
  return edits <= 1 || (edits === 2 && (b.length > 5 || sorted(a) === sorted(b)));
}

/** The known name that `typed` is most likely a misspelling of, if any. */
export function intendedName(typed: string, known: Iterable<string>): string | undefined {
  return nearest(typed, Array.from(known).filter((name) => resembles(typed, name)), 1)[0];
}
