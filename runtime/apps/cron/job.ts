import type { Language } from "../../process/frames.ts";
import type { Registry } from "../../tool/registry.ts";
import type { EnabledTools, Principal } from "../../tool/scope.ts";
import type { StoredPrincipal } from "../../tool/stored_principal.ts";
import type { Schedule } from "./schedule.ts";

/** Jobs that create jobs could multiply, and a question could block a job for ever. */
const NOT_FOR_JOBS = ["cronjob", "clarify"];

/** If the config gives this platform a list, no job has a tool beyond it. */
const CRON_PLATFORM = "hermes-cron";

/** What a job does when it fires, and where its output goes. */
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
  /** The endpoint and the key are never stored here. They come from the config. */
  model?: { provider?: string; model?: string };
  /** Jobs of the same owner, whose last output the model is shown. */
  contextFrom: string[];
  /** If not empty, the job is limited to these toolsets. */
  toolsets: string[];
  /** Where its commands start, relative to the workspace. */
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
  /** The toolsets of each caller that has changed the task. The job has only the tools that all of them had. */
  editors: string[][];
  /** Where its creator reads messages. */
  origin?: string;
  task: Task;

  /** The schedule as it was given. */
  scheduleText: string;
  schedule: Schedule;
  timezone: string;
  /** The most times that the schedule may fire, and how often it has. Firings requested with `run` do not count. */
  repeat?: number;
  fired: number;

  /** Absent once the schedule has run out. */
  nextAt?: number;
  /** The time at which `nextAt` was computed. */
  plannedAt: number;
  /** Recent time ranges, end excluded, whose firings have already happened. */
  served: [from: number, to: number][];
  /** Why it is paused, if it is. */
  paused?: string;
  /** Whether it should fire once as soon as possible, whatever its schedule says. */
  isAsked?: boolean;

  /** The firing in progress. It has an `outcome` while that is being delivered. */
  current?: Firing & { host: string; outcome?: JobOutcome };
  last?: Firing & JobOutcome;
}

/** The key of a firing's prompt in `HeldCalls`. */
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

/** The principal that reads the job's files and delivers: the creator, without the tools that any editor lacked. */
export function authorOf(job: Job, creator: Principal, registry: Registry): Principal {
  const enabled = job.editors.reduce((left, list) => registry.narrow(left, list), creator.enabled);
  return { ...creator, enabled, origin: job.origin };
}

/** The principal that the job's script and model run as. */
export function workerOf({ task: { toolsets } }: Job, author: Principal, registry: Registry): Principal {
  const permitted = registry.limitTo(CRON_PLATFORM, author.enabled);
  const wanted = toolsets.length === 0 ? permitted : registry.narrow(permitted, toolsets);
  const filtered = new WeakMap<object, EnabledTools["tools"]>();

  const enabled: EnabledTools = {
    safe: wanted.safe,
    includesSource: wanted.includesSource,
    // The journal stores these names for a resume, so they must not select more than the job has.
    get named() {
      return new Set(this.tools.keys());
    },
    get tools() {
      return filtered.getOrInsertComputed(
        wanted.tools,
        () => new Map(wanted.tools.entries().filter(([name]) => !NOT_FOR_JOBS.includes(name))),
      );
    },
  };
  return { ...author, enabled };
}

export function maySend({ enabled }: Principal): boolean {
  return enabled.tools.has("send_message") && !enabled.safe;
}
