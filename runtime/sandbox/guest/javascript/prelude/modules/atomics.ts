/** `Atomics` for one thread. Scripts use `Atomics.wait` to sleep without `await`. */

import { host } from "../natives.ts";
import { hasEnded } from "../outcome.ts";
import { newId } from "../requests.ts";

const MAX_DELAY_MS = 2 ** 31 - 1;

function load(array: Int32Array, index = 0): number {
  if (!ArrayBuffer.isView(array)) throw new TypeError(`${array} is not an integer typed array.`);
  if (!(index in array)) throw new RangeError("Invalid atomic access index");
  return array[index]!;
}

/** Whether the array would store `value` as what it holds at `index`. */
function holds(array: Int32Array, index: number, value: number): boolean {
  return load(array, index) === Reflect.construct(array.constructor, [[value]])[0];
}

function update(combine: (old: number, value: number) => number) {
  return (array: Int32Array, index: number, value: number): number => {
    const old = load(array, index);
    array[index] = combine(old, value);
    return old;
  };
}

const exchange = update((_old, value) => value);

export const exports = {
  load,
  exchange,
  add: update((old, value) => old + value),
  sub: update((old, value) => old - value),
  and: update((old, value) => old & value),
  or: update((old, value) => old | value),
  xor: update((old, value) => old ^ value),
  store: (array: Int32Array, index: number, value: number) => (exchange(array, index, value), value),
  notify: () => 0,

  compareExchange: (array: Int32Array, index: number, expected: number, value: number): number =>
    holds(array, index, expected) ? exchange(array, index, value) : load(array, index),

  wait(array: Int32Array, index: number, value: number, ms = Infinity): string {
    if (!holds(array, index, value)) return "not-equal";
    if (!(ms <= MAX_DELAY_MS)) {
      throw new Error("A script has one thread, so this wait would never end. Give a timeout.");
    }

    if (ms > 0 && !hasEnded()) {
      const id = newId();
      host.startTimer(id, Number(ms));
      host.waitFor(id);
    }
    return "timed-out";
  },
};
