import { isLocked } from "../../journal/store/store_error.ts";
import { messageOf } from "../../lib/errors.ts";
import type { Notify } from "../../lib/notice.ts";
import type { Principal } from "../../tool/scope.ts";
import type { PrincipalFor } from "../../tool/stored_principal.ts";
import type { Job, JobOutcome } from "./job.ts";
import { endFiring, type JobStore } from "./job_store.ts";
import { takeDue } from "./timetable.ts";

const OWNER_GONE = "Its owner is gone: the token was removed, or the account unpaired.";

interface Deps {
  jobs: JobStore;
  maxParallel: number;
  principalFor: PrincipalFor;
  /** Never rejects. */
  fire(job: Job, creator: Principal, signal: AbortSignal): Promise<JobOutcome>;
  notify: Notify;
}

/** Each tick starts the jobs that are due, and stops those whose owner is gone. Disposal waits for the rest. */
export class Ticker implements AsyncDisposable {
  readonly #deps: Deps;
  readonly #firings = new Map<Promise<void>, { job: Job; stop: AbortController }>();
  /** Outcomes that are not saved yet, by job id. */
  readonly #unsaved = new Map<string, JobOutcome>();
  #lastWarning?: string;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  tick(): void {
    const { jobs, maxParallel, principalFor } = this.#deps;

    this.#guarded(() => {
      this.#saveOutcomes();
      jobs.markOrphansInterrupted();
      for (const { job, stop } of this.#firings.values()) if (!principalFor(job.mandate)) stop.abort();

      for (const id of jobs.due()) {
        if (this.#firings.size < maxParallel) this.#start(id);
      }
      this.#lastWarning = undefined;
    });
  }

  async idle(): Promise<void> {
    await Promise.all(this.#firings.keys());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.idle();
  }

  #start(id: string): void {
    const { jobs, principalFor, fire } = this.#deps;

    let creator: Principal | undefined;
    let isOrphan = false;
    const job = jobs.claim(id, (job, now) => {
      creator = principalFor(job.mandate);
      isOrphan = !creator;
      return !isOrphan && takeDue(job, now);
    });
    if (isOrphan) {
      this.#deps.jobs.change(id, (job) => void Object.assign(job, { paused: OWNER_GONE, isAsked: undefined }));
      this.#deps.notify({ level: "warning", message: `The scheduled job ${id} is paused. ${OWNER_GONE}` });
    }
    if (!job || !creator) return;

    const stop = new AbortController();
    const firing = fire(job, creator, stop.signal).then(async (outcome) => {
      this.#unsaved.set(id, outcome);
      await jobs.whenUnlocked(() => this.#saveOutcomes()).catch((error) => this.#warn(error));
      this.#firings.delete(firing);
    });
    this.#firings.set(firing, { job, stop });
  }

  #saveOutcomes(): void {
    for (const [id, outcome] of this.#unsaved) {
      this.#deps.jobs.change(id, (job) => endFiring(job, outcome));
      this.#unsaved.delete(id);
    }
  }

  /** A store that is full or locked must not end the server, nor fill its log. The next tick tries again. */
  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      if (!isLocked(error) || this.#deps.jobs.isStuck) this.#warn(error);
    }
  }

  #warn(error: unknown): void {
    const message = `Scheduled jobs are held up: ${messageOf(error)}`;
    if (message !== this.#lastWarning) this.#deps.notify({ level: "warning", message });
    this.#lastWarning = message;
  }
}
