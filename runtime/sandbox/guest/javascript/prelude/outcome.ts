/** The outcome of the current run. */

import { ToolError } from "./errors.ts";
import { type Failure, type Success, util } from "./natives.ts";

/** Thrown to unwind the script after `process.exit`. */
export const EXIT = Symbol("process.exit");

let ending: Failure | Success | undefined;

export function reopen(): void {
  ending = undefined;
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

export function fail(thrown: unknown): void {
  if (!(thrown instanceof Error)) return end({ headline: `Uncaught ${util.inspect(thrown)}`, stack: "" });

  const code = thrown instanceof ToolError ? String(thrown.code) : undefined;
  end({ headline: `${thrown.name}: ${thrown.message}`, stack: String(thrown.stack), code });
}

/** Runs a callback that has no caller to catch what it throws. */
export function guarded(callback: () => unknown): void {
  try {
    callback();
  } catch (error) {
    fail(error);
  }
}
