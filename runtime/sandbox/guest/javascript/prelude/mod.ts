/** Sets up a script's globals, and follows the script to its end. */

import { _call_tool, ignoredFailures, ToolError, tools } from "./bridge.ts";
import { console } from "./console.ts";
import { type Failure, util } from "./natives.ts";
import { seededRandom } from "./random.ts";
import { owesReplies, receiveReply } from "./requests.ts";
import { timerGlobals } from "./timers.ts";
import { decode, encode, quote } from "./wire.ts";

const NEVER_SETTLES = "Deadlock: the script awaits a promise that no tool call or timer is left to settle.";

let result: string | undefined;
let failure: Failure | undefined;

Object.assign(globalThis, { _call_tool, tools, ToolError, console, queueMicrotask, ...timerGlobals });

export function start(script: () => Promise<unknown>, inputs: string, seed: string): void {
  Object.assign(globalThis, { inputs: decode(inputs) });
  Math.random = seededRandom(seed);

  script().then((value) => result = encodeResult(value), fail);
}

export function deliver(id: number, ok: boolean, json: string): void {
  try {
    receiveReply(id, ok, json);
  } catch (error) {
    fail(error);
  }
}

export function fail(thrown: unknown): void {
  failure ??= thrown instanceof Error
    ? {
      headline: `${thrown.name}: ${thrown.message}`,
      stack: String(thrown.stack),
      code: thrown instanceof ToolError ? String(thrown.code) : undefined,
    }
    : { headline: `Uncaught ${util.inspect(thrown)}`, stack: "" };
}

/** How the run ended, as JSON; or nothing while it goes on. As in Node, pending calls and timers keep it going. */
export function ending(): string {
  if (!failure && owesReplies()) return "";

  for (const ignored of ignoredFailures.values()) fail(ignored);
  if (result === undefined) fail(new Error(NEVER_SETTLES));
  return quote(failure ?? { result });
}

function queueMicrotask(callback: () => void): void {
  Promise.resolve().then(callback).catch(fail);
}

function encodeResult(value: unknown): string {
  try {
    return value instanceof Map || value instanceof Set || value instanceof Error ? "null" : encode(value);
  } catch {
    return "null";
  }
}
