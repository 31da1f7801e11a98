import { HostLease } from "../../journal/hosts.ts";
import type { Store } from "../../journal/store/store.ts";
import { ToolError } from "../../lib/errors.ts";
import { parseJson, stringifyJson } from "../../lib/json.ts";
import { HeldCalls } from "../chat/held_calls.ts";
import { isCompleted, type Job, type JobOutcome, questionKey } from "./job.ts";
import { repeats } from "./schedule.ts";
import { followClockBack, wakeTime } from "./timetable.ts";

const HOST_DIED: JobOutcome = {
  status: "interrupted",
  output: "",
  error: "The process that was firing the job died. That firing is not repeated, as it may have had its effect.",
};
const UNCONFIRMED = "The process died while it was delivering, so the message may not have arrived.";

/**
 * The jobs in a store that several processes may share. Only one process fires a job at a time. Methods that write
 * throw if the store is locked: the ticker tries again on its next tick, and other callers use `whenUnlocked`.
 */
export class JobStore implements Disposable {
  readonly #store: Store;
  readonly #lease: HostLease;
  readonly #now: () => number;

  /**
   * The clock is read inside each transaction. A reading from before another process's write would look like a clock
   * that was set back.
   */
  constructor(store: Store, home: string, now: () => number = Date.now) {
    this.#now = now;
    this.#store = store;
    this.#lease = new HostLease(home);
  }

  /** Whether the store has been locked for as long as a write waits. */
  get isStuck(): boolean {
    return this.#store.isStuck;
  }

  whenUnlocked<Result>(attempt: () => Result, signal?: AbortSignal): Promise<Awaited<Result>> {
    return this.#store.whenUnlocked(attempt, signal);
  }

  /** Oldest first. */
  ofOwner(owner: string): Job[] {
    return this.#jobs("SELECT job FROM jobs WHERE owner = ? ORDER BY number", owner);
  }

  /** Another owner's job is not found. */
  find(id: string, owner: string): Job | undefined {
    return this.#jobs("SELECT job FROM jobs WHERE id = ? AND owner = ?", id, owner)[0];
  }

  /** An owner keeps up to `max` jobs that are yet to fire, and as many completed ones. */
  add(job: Job, max: number): void {
    this.#store.transaction(() => {
      const { id, mandate: { owner } } = job;
      this.checkRoom(owner, max);
      for (const old of this.ofOwner(owner).filter(isCompleted).slice(0, -max)) this.#delete(old.id);

      this.#store.sql("INSERT INTO jobs (id, owner, job) VALUES (?, ?, '')").run(id, owner);
      this.#save(job);
    });
  }

  checkRoom(owner: string, max: number): void {
    if (this.ofOwner(owner).filter(({ nextAt }) => nextAt !== undefined).length < max) return;
    throw new ToolError(
      "limit_exceeded",
      `You have ${max} jobs, the most that cron.max_jobs allows. Remove one first.`,
    );
  }

  /**
   * Reads, edits and saves a job in one transaction. Returns `undefined` if the job is gone, or `edit` returns false.
   */
  change(id: string, edit: (job: Job) => boolean | void): Job | undefined {
    return this.#store.transaction(() => {
      const [job] = this.#jobs("SELECT job FROM jobs WHERE id = ?", id);
      if (!job || edit(job) === false) return undefined;

      this.#save(job);
      return job;
    });
  }

  /** Adds to the record of the firing in progress. Resolves to false if the job has been removed. */
  async updateFiring(id: string, changes: { runId?: string; outcome?: JobOutcome }): Promise<boolean> {
    const job = await this.whenUnlocked(() =>
      this.change(id, ({ current }) => void Object.assign(current ?? {}, changes))
    );
    return job !== undefined;
  }

  remove(id: string): void {
    this.#store.transaction(() => this.#delete(id));
  }

  /** The ids of the jobs to fire, those that have waited longest first. */
  due(): string[] {
    for (const id of this.#column("SELECT id FROM jobs WHERE planned_at > ?", this.#now())) {
      this.change(id, (job) => followClockBack(job, this.#now()));
    }
    return this.#column("SELECT id FROM jobs WHERE wake_at <= ? ORDER BY wake_at, number", this.#now());
  }

  /**
   * Claims a firing for this process, unless `take` returns false. No process claims it again, whatever happens next.
   */
  claim(id: string, take: (job: Job, now: number) => boolean): Job | undefined {
    return this.change(id, (job) => {
      const now = this.#now();
      if (job.current || !take(job, now)) return false;
      job.current = { host: this.#lease.take(), startedAt: now };
    });
  }

  /** Ends the firings of processes that have died. */
  markOrphansInterrupted(): void {
    for (const host of this.#column("SELECT DISTINCT host FROM jobs WHERE host IS NOT NULL")) {
      if (this.#lease.isAlive(host)) continue;

      for (const id of this.#column("SELECT id FROM jobs WHERE host = ?", host)) {
        this.change(id, (job) => {
          if (job.current?.host !== host) return false;

          new HeldCalls(this.#store).remove(questionKey(job));

          const { outcome } = job.current;
          endFiring(job, outcome ? { ...outcome, deliveryError: UNCONFIRMED } : HOST_DIED);
        });
      }
    }
  }

  /** Tells every process that this one fires jobs, until the result is disposed of. */
  async announce(): Promise<AsyncDisposable> {
    const withdraw = (host: string) => void this.#store.sql("DELETE FROM schedulers WHERE host = ?").run(host);

    await this.#store.write(() => {
      for (const host of this.#column("SELECT host FROM schedulers")) {
        if (!this.#lease.isAlive(host)) withdraw(host);
      }
      this.#store.sql("INSERT INTO schedulers VALUES (?)").run(this.#lease.take());
    });
    // If the row cannot be deleted, it is ignored once the lease is gone.
    return { [Symbol.asyncDispose]: () => this.#store.write(() => withdraw(this.#lease.id)).catch(() => {}) };
  }

  get hasScheduler(): boolean {
    return this.#column("SELECT host FROM schedulers").some((host) => this.#lease.isAlive(host));
  }

  [Symbol.dispose](): void {
    this.#lease[Symbol.dispose]();
  }

  #delete(id: string): void {
    this.#store.sql("DELETE FROM jobs WHERE id = ?").run(id);
  }

  #save(job: Job): void {
    const plannedAt = repeats(job.schedule) && job.nextAt !== undefined ? job.plannedAt : null;

    this.#store.sql("UPDATE jobs SET wake_at = ?, planned_at = ?, host = ?, job = ? WHERE id = ?")
      .run(wakeTime(job) ?? null, plannedAt, job.current?.host ?? null, stringifyJson(job), job.id);
  }

  #jobs(sql: string, ...values: string[]): Job[] {
    return this.#column(sql, ...values).map((json) =>
      this.#store.decode(json, (text) => parseJson(text, { envelope: 2 }))
    );
  }

  #column(sql: string, ...values: (string | number)[]): string[] {
    return this.#store.sql(sql).all(...values).map((row) => String(Object.values(row)[0]));
  }
}

/** Records the firing in progress as the job's last, which lets the job fire again. */
export function endFiring(job: Job, outcome: JobOutcome): void {
  if (!job.current) return;

  job.last = { startedAt: job.current.startedAt, runId: job.current.runId, ...outcome };
  job.current = undefined;
}
