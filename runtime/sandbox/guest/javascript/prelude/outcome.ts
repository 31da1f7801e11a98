/** The outcome of the current run. */

import { normalizeStack, sources, ToolError } from "./errors.ts";
import { type Failure, type Success, util } from "./natives.ts";
import { emit } from "./node/lazy_emitter.ts";

/** Thrown to unwind the script after `process.exit`. */
export const EXIT = Symbol("process.exit");

let ending: Failure | Success | undefined;
let isExiting = false;
let runs = 0;

/** A number that differs for each run of a kept interpreter. */
export function currentRun(): number {
  return runs;
}

export function reopen(): void {
  runs++;
  ending = undefined;
  isExiting = false;
}

/** Only the first outcome counts. The rest of the script may still run, but can no longer print or call tools. */
export function end(how: NonNullable<typeof ending>): void {
  ending ??= how;
}

export function hasEnded(): boolean {
  return ending !== undefined;
}

export function outcome(): typeof ending {
  return ending;
}

/** Ends the run with what was thrown, unless the script listens for uncaught exceptions. */
export function fail(thrown: unknown): void {
  if (hasEnded()) return;

  try {
    normalizeStack(thrown);
    if (!emit("process", "uncaughtException", thrown)) abort(thrown);
  } catch (error) {
    abort(error);
  }
}

export function abort(thrown: unknown): void {
  announceExit(1);
  if (!(thrown instanceof Error)) return end({ headline: `Uncaught ${util.inspect(thrown)}`, stack: "" });

  const code = thrown instanceof ToolError ? String(thrown.code) : undefined;
  const stack = String(thrown.stack);
  const files = Object.fromEntries(sources.entries().filter(([path]) => stack.includes(path)));
  end({ headline: `${thrown.name}: ${thrown.message}`, stack, code, files });
}

/** Calls the script's listeners for `exit`, once in a run. */
export function announceExit(status: number): void {
  if (isExiting || hasEnded()) return;

  isExiting = true;
  guarded(() => emit("process", "exit", status));
}

/** Runs a callback that has no caller to catch what it throws. */
export function guarded(callback: () => unknown): void {
  try {
    callback();
  } catch (error) {
    fail(error);
  }
}
