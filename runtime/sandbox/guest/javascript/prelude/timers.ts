import { host } from "./natives.ts";
import { cancel, expectReply } from "./requests.ts";

type Callback = (...args: unknown[]) => void;

/** The id that a script holds, and the request that the timer is now waiting on. */
const timers = new Map<number, number>();
let lastTimer = 0;

function schedule(callback: Callback, delay: unknown, args: unknown[], repeat: boolean): number {
  if (typeof callback !== "function") throw new TypeError("The callback of a timer must be a function.");

  const timer = ++lastTimer;
  const wind = () => {
    const request = expectReply(() => {
      if (repeat) wind();
      else timers.delete(timer);
      callback(...args);
    });
    timers.set(timer, request);
    host.startTimer(request, Number(delay) || 0);
  };

  wind();
  return timer;
}

function clear(timer: number): void {
  cancel(timers.get(timer) ?? 0);
  timers.delete(timer);
}

export const timerGlobals = {
  setTimeout: (callback: Callback, delay?: number, ...args: unknown[]) => schedule(callback, delay, args, false),
  setInterval: (callback: Callback, delay?: number, ...args: unknown[]) => schedule(callback, delay, args, true),
  setImmediate: (callback: Callback, ...args: unknown[]) => schedule(callback, 0, args, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};
