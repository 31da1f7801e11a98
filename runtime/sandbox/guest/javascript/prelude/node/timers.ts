import "../built_ins.ts";
import { host } from "../natives.ts";
import { guarded, hasEnded } from "../outcome.ts";
import { cancel, expectReply, setBackground } from "../requests.ts";
import { INSPECT, showAs } from "./inspection.ts";

type Callback = (...args: unknown[]) => unknown;

const MAX_DELAY_MS = 2 ** 31 - 1;

/** The pending timers, by id. */
export const timers: Map<number, Timeout> = new Map();
let lastTimer = 0;

class Timeout {
  readonly #id = ++lastTimer;
  readonly #callback: () => unknown;
  readonly #delay: number;
  readonly #repeats: boolean;
  #request = 0;
  #hasRef = true;
  #isClosed = false;

  constructor(callback: Callback, args: unknown[], delay: number, repeats = false) {
    this.#callback = checked(callback).bind(this, ...args);
    this.#delay = delay;
    this.#repeats = repeats;
    this.refresh();
  }

  refresh(): this {
    if (this.#isClosed || hasEnded()) return this;

    cancel(this.#request);
    this.#request = expectReply(() => {
      if (this.#repeats) this.refresh();
      else timers.delete(this.#id);
      this.#callback();
    });

    timers.set(this.#id, this);
    host.startTimer(this.#request, this.#delay);
    return this.#setRef(this.#hasRef);
  }

  close(): this {
    this.#isClosed = true;
    cancel(this.#request);
    timers.delete(this.#id);
    return this;
  }

  ref(): this {
    return this.#setRef(true);
  }

  unref(): this {
    return this.#setRef(false);
  }

  hasRef(): boolean {
    return this.#hasRef;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.toPrimitive](): number {
    return this.#id;
  }

  [INSPECT](): object {
    return showAs("Timeout", { delay: this.#delay, repeats: this.#repeats });
  }

  #setRef(hasRef: boolean): this {
    this.#hasRef = hasRef;
    setBackground(this.#request, !hasRef);
    return this;
  }
}

export const timerGlobals = {
  setTimeout: (callback: Callback, ms?: number, ...args: unknown[]) => new Timeout(callback, args, delayOf(ms)),
  setInterval: (callback: Callback, ms?: number, ...args: unknown[]) => new Timeout(callback, args, delayOf(ms), true),
  setImmediate: (callback: Callback, ...args: unknown[]) => new Timeout(callback, args, 0),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,

  queueMicrotask(callback: Callback): void {
    checked(callback);
    Promise.resolve().then(() => guarded(callback));
  },
};

function clear(timer: unknown): void {
  timers.get(Number(timer))?.close();
}

function delayOf(given: unknown): number {
  const ms = Number(given);
  return ms >= 1 && ms <= MAX_DELAY_MS ? ms : 1;
}

function checked(callback: Callback): Callback {
  if (typeof callback !== "function") throw new TypeError("The callback must be a function.");
  return callback;
}
