import type { Language } from "../../process/frames.ts";
import type { StoredPrincipal } from "../../tool/stored_principal.ts";
import type { Schedule } from "./schedule.ts";

/** What a job does when it fires, and who hears of it. */
export interface Task {
  prompt?: string;
  /** Source that is stored with the job. A job has this or `path`, never both. */
  code?: string;
  /** A file of the workspace, which is read at each firing. */
  path?: string;
  language?: Language;
  inputs?: Record<string, unknown>;
  noAgent?: boolean;
  skills: string[];
  /** It names no address and no key: those come from the config. */
  model?: { provider?: string; model?: string };
  /** Jobs of the same owner, whose last output the model is shown. */
  contextFrom: string[];
  /** If there are any, it has only those of its tools that these stand for. */
  toolsets: string[];
  /** Where its commands start, from the workspace. */
  workdir?: string;
  /** `origin`, `local` or a target of `send_message`. */
  deliver: string;
}

export interface JobOutcome {
  status: "ok" | "error" | "interrupted";
  output: string;
  error: string | null;
  deliveryError?: string;
}

export interface Firing {
  startedAt: number;
  runId?: string;
}

export interface Job {
  id: string;
  name: string;
  mandate: StoredPrincipal;
  /** The toolsets of each caller that has changed its task. It has no tool that one of them lacked. */
  editors: string[][];
  /** Where its creator reads messages. */
  origin?: string;
  task: Task;

  /** The schedule as it was given. */
  scheduleText: string;
  schedule: Schedule;
  timezone: string;
  /** The most firings of the schedule, and how many there have been. Those that `run` asks for do not count. */
  repeat?: number;
  fired: number;

  /** Absent once the schedule has run out. */
  nextAt?: number;
  /** What the clock said when `nextAt` was worked out. */
  plannedAt: number;
  /** The latest spans of time, without their ends, whose firings have happened. */
  served: [from: number, to: number][];
  /** Why it is paused, if it is. */
  paused?: string;
  /** It is to fire once as soon as it can, whatever its schedule says. */
  isAsked?: boolean;

  /** The firing under way. It has an outcome while that is being delivered. */
  current?: Firing & { host: string; outcome?: JobOutcome };
  last?: Firing & JobOutcome;
}

/** What a firing's question is held under. */
export function questionKey({ id }: Job): string {
  return `job ${id}`;
}

export function hasScript({ code, path }: Task): boolean {
  return code !== undefined || path !== undefined;
}

export function hasShellScript({ path = "" }: Task): boolean {
  return /\.(ba)?sh$/i.test(path);
}

export function usesModel({ prompt, skills, noAgent }: Task): boolean {
  return !noAgent && (prompt !== undefined || skills.length > 0);
}

export function isCompleted({ nextAt, current }: Job): boolean {
  return nextAt === undefined && !current;
}
