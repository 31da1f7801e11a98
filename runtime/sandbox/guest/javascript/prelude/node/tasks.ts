/** The callbacks that need no reply from the host: those of `process.nextTick`, and of finished file operations. */

import { host } from "../natives.ts";
import { guarded, hasEnded } from "../outcome.ts";
import { expectReply, hasPendingRequests } from "../requests.ts";

/** After this many tasks, timers and calls get a turn. It is a count rather than a time, so that a replay agrees. */
const TASKS_PER_TURN = 200;

const ticks: (() => unknown)[] = [];
const tasks: (() => unknown)[] = [];
let tasksRun = 0;
let isWaitingForHost = false;

export function nextTick(callback: (...args: never[]) => unknown, ...args: unknown[]): void {
  if (typeof callback !== "function") throw new TypeError("The callback must be a function.");
  ticks.push(() => callback(...args as never[]));
}

/** The task runs once no tick or microtask is left. */
export function queueTask(task: () => unknown): void {
  tasks.push(task);
}

/** As in Node, ticks run straight after the callback that queued them, before its microtasks. */
export function runTicks(): void {
  while (ticks.length > 0) {
    for (const tick of ticks.splice(0)) if (!hasEnded()) guarded(tick);
  }
}

/** Runs the ticks, or else one task. Returns false if there was nothing to run. */
export function runDueCallbacks(): boolean {
  if (ticks.length === 0) {
    if (tasks.length === 0 || isWaitingForHost || hasEnded()) return false;
    guarded(tasks.shift()!);

    isWaitingForHost = ++tasksRun % TASKS_PER_TURN === 0 && hasPendingRequests({ countBackground: true });
    if (isWaitingForHost) host.startTimer(expectReply(() => isWaitingForHost = false), 0);
  }

  runTicks();
  return true;
}

export function forgetCallbacks(): void {
  ticks.length = tasks.length = tasksRun = 0;
  isWaitingForHost = false;
}
