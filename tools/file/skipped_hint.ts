import type { SearchOutcome } from "../../backends/machine/files/search/file_search.ts";

const LABELS = { binary: "binary", hidden: "hidden", ignored: "ignored", links: "links or special files" } as const;

/** Says how to search what was skipped, for a search that found nothing. `show` spells a path as results do. */
export function skippedHint({ skipped, examples }: SearchOutcome, show: (path: string) => string): string | undefined {
  const kinds = (Object.keys(LABELS) as (keyof typeof LABELS)[]).flatMap((reason) => {
    const example = examples[reason];
    return example === undefined ? [] : `${LABELS[reason]}: ${skipped[reason]}, such as ${show(example)}`;
  });
  if (kinds.length === 0) return undefined;

  const all = examples.hidden ?? examples.ignored ? ' The glob "*" takes in all that is hidden or ignored.' : "";
  return `Some paths were skipped (${kinds.join("; ")}). To search one, pass it as path.${all}`;
}
