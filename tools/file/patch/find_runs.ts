/**
 * The first `limit` indexes at which `run` occurs in `items`, overlapping ones too.
 * This is Knuth-Morris-Pratt: the plain search would hold up the host for hours over a long file of equal lines.
 */
export function findRuns(items: ArrayLike<string>, run: ArrayLike<string>, limit = Infinity): number[] {
  const fallbacks = new Uint32Array(run.length);

  function extend(matched: number, item: string | undefined): number {
    while (matched > 0 && run[matched] !== item) matched = fallbacks[matched - 1] ?? 0;
    return run[matched] === item ? matched + 1 : 0;
  }

  for (let at = 1; at < run.length; at++) fallbacks[at] = extend(fallbacks[at - 1] ?? 0, run[at]);

  const found = [];
  for (let at = 0, matched = 0; at < items.length && found.length < limit; at++) {
    matched = extend(matched, items[at]);
    if (matched === run.length) found.push(at - matched + 1);
  }
  return found;
}
