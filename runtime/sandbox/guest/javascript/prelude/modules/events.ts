/** The `events` package from npm, which is Node's module for other engines, with the functions that it lacks. */

import { abortError } from "./node_errors.ts";
import { requireVendored } from "./vendored.ts";

type Listener = (...args: never[]) => unknown;

export interface Emitter {
  emit(event: string, ...args: unknown[]): boolean;
  on(event: string, listener: Listener): this;
  once(event: string, listener: Listener): this;
  removeListener(event: string, listener: Listener): this;
}

interface IterationOptions {
  signal?: AbortSignal;
  /** The events that end the iteration. */
  close?: string[];
}

export const exports = requireVendored("events/events.js") as new () => Emitter;

/** Listens from now on, and yields the arguments of each event. An `error` event is thrown. */
export function on(
  emitter: Emitter,
  event: string,
  { signal, close = [] }: IterationOptions = {},
): AsyncGenerator<unknown[]> {
  if (signal?.aborted) throw abortError(signal);

  let unread: unknown[][] = [];
  let ending: { error?: unknown } | undefined;
  let wake = () => {};

  const finish = (how: typeof ending) => (ending ??= how, wake());
  const onAbort = () => finish({ error: abortError(signal) });
  const listeners: [string, Listener][] = [
    [event, (...args) => (ending || unread.push(args), wake())],
    ["error", (error) => finish({ error })],
    ...close.map((name): [string, Listener] => [name, () => finish({})]),
  ];

  for (const [name, listener] of listeners) emitter.on(name, listener);
  signal?.addEventListener("abort", onAbort);

  return async function* () {
    try {
      while (unread.length > 0 || !ending) {
        if (unread.length === 0) await new Promise<void>((resolve) => wake = resolve);

        const batch = unread;
        unread = [];
        for (const args of batch) yield args;
      }
      if ("error" in ending) throw ending.error;
    } finally {
      for (const [name, listener] of listeners) emitter.removeListener(name, listener);
      signal?.removeEventListener("abort", onAbort);
    }
  }();
}

const { once } = exports as unknown as { once(emitter: unknown, event: string): Promise<unknown[]> };

Object.assign(exports, {
  on,
  getEventListeners: (emitter: { listeners(event: string): Listener[] }, event: string) => emitter.listeners(event),
  captureRejectionSymbol: Symbol.for("nodejs.rejection"),

  once(emitter: unknown, event: string, { signal }: IterationOptions = {}): Promise<unknown[]> {
    if (!signal) return once(emitter, event);

    return new Promise((resolve, reject) => {
      if (signal.aborted) throw abortError(signal);
      signal.addEventListener("abort", () => reject(abortError(signal)));
      once(emitter, event).then(resolve, reject);
    });
  },

  /** `readable-stream` has a function of its own for this, which it uses if there is none here. */
  addAbortListener: undefined,

  setMaxListeners(count: number, ...targets: { setMaxListeners?(count: number): void }[]): void {
    if (targets.length === 0) Object.assign(exports, { defaultMaxListeners: count });
    for (const target of targets) target.setMaxListeners?.(count);
  },
});
