/** The prelude's entry points, which `main.ts` calls to drive a script from its start to its end. */

import { normalizeStack } from "./errors.ts";
import "./globals.ts";
import type { Success } from "./natives.ts";
import { closeGroups } from "./node/console.ts";
import { restoreZone } from "./node/environment.ts";
import { emit, removeListeners } from "./node/lazy_emitter.ts";
import { finish, process } from "./node/process.ts";
import { forgetCallbacks, runDueCallbacks, runTicks } from "./node/tasks.ts";
import { timers } from "./node/timers.ts";
import { abort, fail, guarded, hasEnded, outcome, reopen } from "./outcome.ts";
import { trackRejection, unhandled } from "./rejections.ts";
import { forgetRequests, hasPendingRequests, receiveReply } from "./requests.ts";
import { captureResult } from "./result.ts";
import { decode, quote } from "./wire.ts";

export { fail, trackRejection };

const NEVER_SETTLES = "Deadlock: the script awaits a promise that no tool call or timer is left to settle.";

/** Each run has its own object, so that an earlier script that wakes in a kept interpreter cannot end a later one. */
let run: { result?: () => Success; hasWarnedOfExit?: boolean } = {};

/** Resets all the state of one run, because a kept interpreter is not rewound between runs. */
export function prepare(inputs: string, seed: string): void {
  run = {};
  reopen();
  forgetRequests();
  forgetCallbacks();
  removeListeners();
  closeGroups();
  restoreZone();
  timers.clear();
  unhandled.clear();
  process.exitCode = undefined;

  Object.assign(globalThis, { inputs: decode(inputs) });
  Math.random = seededRandom(seed);
}

export function start(script: () => Promise<unknown>): void {
  const own = run;

  script().then((value) => own.result = captureResult(value), (error) => {
    if (own === run) fail(error);
    own.result = captureResult(undefined);
  });
  runTicks();
}

export function deliver(id: number, ok: boolean, json: string): void {
  guarded(() => receiveReply(id, ok, json));
  runTicks();
}

/**
 * Call it when no microtask is left. Returns 1 if it has run some of the script, 0 if the script waits for the host,
 * and the outcome as JSON once the run has ended. As in Node, pending calls and timers keep it running.
 */
export function advance(): string | number {
  if (runDueCallbacks()) return 1;

  const { result } = run;
  const isWaiting = hasPendingRequests({ countBackground: result === undefined });

  // Until the script finishes, it may still await a promise that has already been rejected.
  if ((result !== undefined || !isWaiting) && reportRejection()) return 1;
  if (isWaiting && !hasEnded()) return 0;

  if (result !== undefined && !hasEnded() && !run.hasWarnedOfExit) {
    let hasListeners = run.hasWarnedOfExit = true;
    guarded(() => hasListeners = emit("process", "beforeExit", process.exitCode ?? 0));
    if (hasListeners) return 1;
  }

  if (result !== undefined && !hasEnded()) finish(result());
  if (!hasEnded()) abort(new Error(NEVER_SETTLES));
  return quote(outcome());
}

/** Reports the oldest unhandled rejection. Returns false if there is none. */
function reportRejection(): boolean {
  if (unhandled.size === 0 || hasEnded()) return false;

  const [promise, reason] = unhandled.entries().next().value!;
  unhandled.delete(promise);
  guarded(() => {
    normalizeStack(reason);
    if (!emit("process", "unhandledRejection", reason, promise)) fail(reason);
  });
  return true;
}

/** `Math.random` from a run's seed. QuickJS's own generator would be rewound with the heap, and repeat itself. */
function seededRandom(seed: string): () => number {
  const word = (index: number) => parseInt(seed.slice(8 * index, 8 * index + 8), 16) | 0;
  let [a, b, c, counter] = [word(0), word(1), word(2), word(3)];

  /** The "small fast counting" generator, sfc32. */
  function next(): number {
    const sum = (a + b + counter) | 0;
    counter = (counter + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + sum) | 0;
    return sum >>> 0;
  }

  return () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
}
