import { stringifyJson } from "../json.ts";
import type { Notify } from "../notice.ts";
import type { Answer } from "../policy/asker.ts";
import type { Store } from "../store/store.ts";
import { isLocked } from "../store/store_error.ts";
import { messageOf } from "../tool_error.ts";
import type { JournalConfig } from "./config.ts";
import { DeadHosts } from "./dead_hosts.ts";
import { HostLease } from "./host_lease.ts";
import { journalFailure } from "./journal_failure.ts";
import { OpenQuestions, type Question } from "./open_questions.ts";
import { RunIndex, type RunRow } from "./run_index.ts";
import { RunLog, type Start } from "./run_log.ts";
import { RunWatchers } from "./run_watchers.ts";

/** How long an entry may stay pending, and how soon a cancellation from another process is seen. */
const TICK_MS = 50;

const DAY_MS = 24 * 3600 * 1000;
const PRUNE_EVERY_MS = 10_000;
const PRUNE_BATCH = 500;

export interface NewRun {
  kind: "script" | "call";
  owner: string;
  title: string;
  language?: string;
  request: unknown;
  idempotency?: { key: string; hash: string };
}

/**
 * The record of every run. A run is held by one process at a time, which alone writes its entries. A synchronous method
 * that writes throws if the store is locked, and so belongs in `whenUnlocked`.
 */
export class Journal implements AsyncDisposable {
  readonly index: RunIndex;
  readonly questions: OpenQuestions;

  /** Told when someone, in any process, has asked to cancel a run that this one holds. */
  onCancelAsked: (id: string) => void = () => {};

  readonly #store: Store;
  readonly #config: JournalConfig;
  readonly #notify: Notify;
  readonly #lease: HostLease;
  readonly #deadHosts: DeadHosts;
  readonly #held = new Set<RunLog>();
  readonly #watchers = new RunWatchers();
  #ticker?: ReturnType<typeof setInterval>;
  #flushedAt = 0;
  /** Why the latest flush left entries unwritten, if it did. */
  #failure?: unknown;
  #prunedAt = 0;
  /** For a process that starts no runs. One that does prunes as it goes. */
  readonly #pruner = setInterval(
    () => this.#store.write(() => this.#prune(Date.now())).catch(() => {}),
    6 * PRUNE_EVERY_MS,
  );
  readonly #onUnload = () => this.#flush();

  constructor(store: Store, home: string, config: JournalConfig, notify: Notify) {
    this.#store = store;
    this.#config = config;
    this.#notify = notify;
    this.#lease = new HostLease(home);
    this.#lease.tidy();
    this.#deadHosts = new DeadHosts(store, this.#lease);
    this.index = new RunIndex(store, this.#deadHosts, (id) => this.#catchUp(id));
    this.questions = new OpenQuestions(store);
    Deno.unrefTimer(this.#pruner);
    addEventListener("unload", this.#onUnload);
  }

  /** Repeats `attempt` while it finds the store locked, for up to 10 s. See `Store.whenUnlocked`. */
  whenUnlocked<Result>(attempt: () => Result, signal?: AbortSignal): Promise<Awaited<Result>> {
    return this.#store.whenUnlocked(attempt, signal);
  }

  /** Records a new run as queued, or throws. Once this returns, the run is not lost whatever happens to the process. */
  open(run: NewRun): RunLog {
    const id = crypto.randomUUID();
    const number = this.#write(() => this.#insert(id, run, Date.now()));
    return this.#hold({ id, number, written: 1 });
  }

  /**
   * For a run that nobody would take up after a crash. Its start and its end are written with the next tick, as its
   * other entries are, or before an effect.
   */
  openDeferred(run: NewRun): RunLog {
    // A loop of calls that never wait lets no timer fire.
    if (performance.now() - this.#flushedAt > TICK_MS) this.#flush();

    // Logs that the store refuses stay in memory, and must not pile up.
    if (this.#failure) return this.open(run);

    const [id, now] = [crypto.randomUUID(), Date.now()];
    return this.#hold({ id, insert: () => this.#insert(id, run, now) });
  }

  /** Throws while the store is refusing entries, which a deferred run does not learn by itself. */
  checkWritable(): void {
    if (this.#failure) throw this.#failure;
  }

  /** Takes up a run that has stopped, unless it has changed since it was read, or `provided` says no. */
  claim(run: RunRow, provided: () => boolean = () => true): RunLog | undefined {
    const written = this.#write(() => {
      this.#deadHosts.release();
      const { status, host } = this.#store.sql("SELECT status, host FROM runs WHERE number = ?").get(run.number) ?? {};
      if (status !== run.status || host !== null || !provided()) return undefined;

      this.#store.sql("UPDATE runs SET status = 'queued', host = ?, cancel_asked = 0 WHERE number = ?")
        .run(this.#lease.take(), run.number);
      this.questions.withdraw(run.number);
      return this.index.lastEntry(run.number).position;
    });
    return written === undefined ? undefined : this.#hold({ id: run.id, number: run.number, written });
  }

  /** Puts the question of a run that stands by for its answer. */
  ask(run: number, question: Question): void {
    this.#write(() => this.questions.add(run, question));
  }

  /** Takes back the open questions of such a run. */
  withdraw(run: number): void {
    this.#write(() => this.questions.withdraw(run));
  }

  /** Records an answer for a run that is standing by for it. Says false if the question is no longer open. */
  answer(run: number, question: string, answer: Answer): boolean {
    const wasOpen = this.#write(() => this.questions.answer(question, answer));
    this.#watchers.wake(run);
    return wasOpen;
  }

  /** Ends a run that awaits approval; or asks whichever process holds it to. */
  askToCancel(run: number): void {
    this.#write(() => {
      this.#store.sql("UPDATE runs SET cancel_asked = 1 WHERE number = ? AND host IS NOT NULL").run(run);
      this.#store.sql(
        "UPDATE runs SET status = 'interrupted', cancel_asked = 1, updated_at = ? " +
          "WHERE number = ? AND host IS NULL AND status = 'awaiting_approval'",
      )
        .run(Date.now(), run);
      this.questions.withdraw(run);
    });

    this.#tick();
    this.#watchers.wake(run);
  }

  /** Resolves when the run may have changed, or when `signal` aborts. */
  changed(run: number, signal?: AbortSignal): Promise<void> {
    return this.#watchers.changed(run, signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#ticker);
    clearInterval(this.#pruner);

    this.#flush();
    await Promise.all(Array.from(this.#held, (log) => log.save()));
    this.#warnOfUnwritten();

    removeEventListener("unload", this.#onUnload);
    this.#lease[Symbol.dispose]();
  }

  #warnOfUnwritten(): void {
    const failure = RunLog.flushTogether(this.#store, this.#held);
    if (!(failure instanceof Error)) return;

    const unwritten = this.#held.size === 1 ? "one run or call" : `${this.#held.size} runs or calls`;
    this.#notify({
      level: "warning",
      message: `The end of ${unwritten} was not recorded. ${messageOf(failure.cause)}`,
    });
  }

  #insert(id: string, run: NewRun, now: number): number {
    const { kind, owner, title, language = null, request, idempotency: { key = null, hash = null } = {} } = run;
    if (now - this.#prunedAt > PRUNE_EVERY_MS) this.#prune(now);

    const { lastInsertRowid: number } = this.#store.sql(`
      INSERT INTO runs (id, kind, owner, title, language, status, host, created_at, updated_at, idempotency_key, request_hash)
      VALUES (?, ?, ?, ?, ?, 'queued', ?, ?, ?, ?, ?)`)
      .run(id, kind, owner, title, language, this.#lease.take(), now, now, key, hash);

    this.#store.sql("INSERT INTO entries VALUES (?, 1, ?, 'request', 0, ?)").run(number, now, stringifyJson(request));
    return Number(number);
  }

  #hold(start: Start): RunLog {
    const log = new RunLog(this.#store, start, () => {
      if (log.isClosed) this.#held.delete(log);
      this.#watchers.wake(log.number);
    });
    this.#held.add(log);

    this.#ticker ??= setInterval(() => this.#tick(), TICK_MS);
    Deno.unrefTimer(this.#ticker);
    return log;
  }

  /** A log that could not be closed stays held, and so is tried again here. */
  #tick(): void {
    this.#flush();

    if (this.#held.size === 0) {
      clearInterval(this.#ticker);
      this.#ticker = undefined;
      return;
    }

    for (const id of this.#askedToCancel()) this.onCancelAsked(id);
  }

  /** A store that cannot be read must not end the process from a timer. Whatever uses it next reports the fault. */
  #askedToCancel(): string[] {
    try {
      const select = this.#store.sql("SELECT id FROM runs WHERE host = ? AND cancel_asked");
      return select.all(this.#lease.id).map(({ id }) => String(id));
    } catch {
      return [];
    }
  }

  #flush(): void {
    this.#failure = this.#unlessBriefLock(RunLog.flushTogether(this.#store, this.#held));
    this.#flushedAt = performance.now();
  }

  /** Throws if the one run that is asked for has to wait for the lock, as it would seem not to exist. */
  #catchUp(id?: string): void {
    const behind = this.#held.values().filter((log) => log.isDeferred && (id === undefined || log.id === id));
    const failure = RunLog.flushTogether(this.#store, behind);

    this.#failure = this.#unlessBriefLock(failure) ?? this.#failure;
    if (id !== undefined && isLocked(failure)) throw failure;
  }

  #unlessBriefLock(failure: unknown): unknown {
    return isLocked(failure) && !this.#store.isStuck ? undefined : failure;
  }

  /** Looks only at the oldest runs, a batch at a time, so that it never holds up a new one for long. */
  #prune(now: number): void {
    const { retention_days: days } = this.#config;

    const { changes } = this.#store.sql(`
      DELETE FROM runs WHERE ?1 > 0 AND updated_at < ?2 AND host IS NULL
      AND number IN (SELECT number FROM runs WHERE status != 'awaiting_approval' ORDER BY number LIMIT ${PRUNE_BATCH})`)
      .run(days, now - days * DAY_MS);
    if (changes < PRUNE_BATCH / 2) this.#prunedAt = now;
  }

  #write<Result>(work: () => Result): Result {
    try {
      return this.#store.transaction(work);
    } catch (cause) {
      throw journalFailure(cause);
    }
  }
}
