/**
 * V8 only ever asks whether a later item goes before an earlier one. QuickJS asks either way round, so a comparison
 * that never returns 0 would leave equal items in another order.
 */

import { define } from "../built_ins.ts";

type Compare = (later: unknown, earlier: unknown) => number;

/** V8 sorts fewer items than this by insertion. */
const MIN_MERGED = 64;

const { sort: engineSort } = Array.prototype;

function sortedByMerging(items: unknown[], compare: Compare): unknown[] {
  const { length } = items;
  let [from, to] = [items, items.slice()];

  for (let width = 1; width < length; width *= 2, [from, to] = [to, from]) {
    for (let at = 0; at < length;) {
      const middle = Math.min(at + width, length);
      const end = Math.min(middle + width, length);
      let left = at;
      let right = middle;

      while (left < middle && right < end) {
        to[at++] = compare(from[right], from[left]) < 0 ? from[right++] : from[left++];
      }
      while (left < middle) to[at++] = from[left++];
      while (right < end) to[at++] = from[right++];
    }
  }
  return from;
}

/** The items that are already in order, or in reverse order, at the start need no inserting. */
function sortedByInsertion(items: unknown[], compare: Compare): unknown[] {
  if (items.length < 2) return items;

  const descends = compare(items[1], items[0]) < 0;
  let next = 2;
  while (next < items.length && compare(items[next], items[next - 1]) < 0 === descends) next++;

  const result = items.slice(0, next);
  if (descends) result.reverse();

  for (; next < items.length; next++) {
    const item = items[next];
    let low = 0;

    for (let high = next; low < high;) {
      const middle = (low + high) >> 1;
      if (compare(item, result[middle]) < 0) high = middle;
      else low = middle + 1;
    }
    result.splice(low, 0, item);
  }
  return result;
}

define(Array.prototype, {
  sort(this: unknown[], compare?: Compare): unknown[] {
    if (typeof compare !== "function") return engineSort.call(this, compare);

    const given = Array.from(this).filter((item) => item !== undefined);
    const items = given.length < MIN_MERGED ? sortedByInsertion(given, compare) : sortedByMerging(given, compare);

    // This moves holes and `undefined` to the end.
    if (items.length < this.length) engineSort.call(this, () => 0);
    for (let at = 0; at < items.length; at++) this[at] = items[at];
    return this;
  },

  toSorted(this: unknown[], compare?: Compare): unknown[] {
    return Array.from(this).sort(compare);
  },
});
