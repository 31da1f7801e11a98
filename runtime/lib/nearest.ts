import { distance } from "fastest-levenshtein/esm/mod.js";

/** A name of fewer letters is too easily a slip away from the end of an unrelated one. */
const MIN_LETTERS_FOR_SLIP = 8;

/** The known names that are closest to a mistyped one, best first. A missing prefix counts as half a slip. */
export function nearest(name: string, known: Iterable<string>, count = 3): string[] {
  const typed = name.slice(0, 100).toLowerCase();
  const edits = (candidate: string) => Math.min(distance(typed, candidate), 0.5 + editsToEnd(typed, candidate));

  return Array.from(known, (candidate) => ({ candidate, edits: edits(candidate.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits)
    .slice(0, count)
    .map(({ candidate }) => candidate);
}

/** How far `short` is from the last words of `long`, as `read_graph` is from those of `mcp_memory_read_graph`. */
function editsToEnd(short: string, long: string): number {
  const letters = lettersOf(short);
  const allowed = letters.length < MIN_LETTERS_FOR_SLIP ? 0 : 2;
  const edits = Array.from(long.matchAll(/_/g), ({ index }) => distance(letters, lettersOf(long.slice(index))));
  return Math.min(...edits.filter((count) => count <= allowed));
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
