/** Computes a job's next firing. These functions change the job that they are given, and never read the clock. */

import type { Job } from "./job.ts";
import { nextAfter, repeats } from "./schedule.ts";

const KEPT_SPANS = 32;

/** A firing later than this may be due to a wrong clock, so the times that it skips can still fire. */
const MAX_CREDIBLE_LATENESS_MS = 86_400_000;

/** When the job may next fire, if nothing else happens to it. */
export function wakeTime({ current, isAsked, paused, nextAt }: Job): number | undefined {
  if (current) return undefined;
  if (isAsked) return 0;
  return paused === undefined ? nextAt : undefined;
}

/** Computes the next firing from scratch. A one-off job keeps its time, even if that has passed. */
export function plan(job: Job, now: number): void {
  const { schedule, fired, repeat = Infinity } = job;
  job.plannedAt = now;

  if ("at" in schedule) job.nextAt = fired === 0 ? schedule.at : undefined;
  else job.nextAt = fired < repeat ? firstUnserved(job, now) : undefined;
}

/** Consumes all the times that are due, as a single firing. Returns false if none is due. */
export function takeDue(job: Job, now: number): boolean {
  if ((wakeTime(job) ?? Infinity) > now) return false;

  const { schedule, nextAt: due = Infinity, repeat = Infinity } = job;
  job.isAsked = undefined;
  if (job.paused !== undefined || due > now) return true;

  job.fired++;
  job.plannedAt = now;
  job.nextAt = repeats(schedule) && job.fired < repeat ? firstUnserved(job, now, due) : undefined;

  if (schedule.kind === "cron") {
    const isCredible = now - due < MAX_CREDIBLE_LATENESS_MS;
    markServed(job, due, isCredible ? job.nextAt ?? now + 1 : due + 1);
  }
  return true;
}

/** Replans a repeating job after the clock was set back to before `plannedAt`. */
export function followClockBack(job: Job, now: number): void {
  const { nextAt, plannedAt } = job;
  if (nextAt === undefined || plannedAt <= now) return;

  job.plannedAt = now;
  job.nextAt = Math.min(nextAt, firstUnserved(job, now) ?? nextAt);
}

function firstUnserved({ schedule, served }: Job, now: number, anchor?: number): number | undefined {
  let time = nextAfter(schedule, now, anchor);

  while (time !== undefined) {
    const span = served.find(([from, to]) => from <= time! && time! < to);
    if (!span) break;
    time = nextAfter(schedule, span[1] - 1);
  }
  return time;
}

function markServed(job: Job, from: number, to: number): void {
  const latest = job.served.at(-1);

  if (latest?.[1] === from) latest[1] = to;
  else job.served = [...job.served.slice(1 - KEPT_SPANS), [from, to]];
}
