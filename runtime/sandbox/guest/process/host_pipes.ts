import { bind } from "./libc.ts";

/** The two directions of a blocking byte stream. */
export interface Pipes {
  input: { readSync(buffer: Uint8Array): number | null };
  output: { writeSync(bytes: Uint8Array): number };
}

/** A wait is quick if it is over within this time. */
const QUICK_MS = 1;
const QUICK_WAITS_TO_SPIN = 2;

const POLLIN = 1;

/**
 * The standard streams, which lead to the host. Waking a process on an idle core costs more than a whole tool call. So
 * while the host answers quickly, the guest stays awake for each answer, and gives way to any process that needs its core.
 * Creating this needs the `ffi` permission.
 */
export function hostPipes(): Pipes {
  if (Deno.build.os !== "linux" || navigator.hardwareConcurrency < 2) return { input: Deno.stdin, output: Deno.stdout };

  // These two are only ever called with the constants below, so a script cannot misuse them.
  const { poll, sched_yield: giveWay } = bind("poll", "sched_yield").symbols;
  const stdin = new Int32Array(new ArrayBuffer(8)).fill(POLLIN, 1);
  const now = performance.now.bind(performance);
  let quickWaits = 0;

  function readSync(buffer: Uint8Array): number | null {
    const quickUntil = now() + QUICK_MS;
    if (quickWaits >= QUICK_WAITS_TO_SPIN) { while (poll(stdin, 1n, 0) === 0 && now() < quickUntil) giveWay(); }

    const count = Deno.stdin.readSync(buffer);
    quickWaits = now() < quickUntil ? quickWaits + 1 : 0;
    return count;
  }
  return { input: { readSync }, output: Deno.stdout };
}
