import { distance } from "fastest-levenshtein/esm/mod.js";

/** The known names that are closest to a mistyped one, best first. */
export function nearest(name: string, known: Iterable<string>, count = 3): string[] {
  const typed = name.slice(0, 100).toLowerCase();

  return Array.from(known, (candidate) => ({ candidate, edits: distance(typed, candidate.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits)
    .slice(0, count)
    .map(({ candidate }) => candidate);
}
