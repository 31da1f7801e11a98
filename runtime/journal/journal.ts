import { stringifyJson } from "../json.ts";
import type { Answer } from "../policy/asker.ts";
import type { Store } from "../store/store.ts";
import type { JournalConfig } from "./config.ts";
import { HostLease } from "./host_lease.ts";
import { OpenQuestions } from "./open_questions.ts";
import { RunIndex, type RunRow } from "./run_index.ts";
import { journalFailure, RunLog, type Start } from "./run_log.ts";

/** How long an entry may stay pending, and how soon a cancellation from another process is seen. */
const TICK_MS = 50;

/** How soon a watcher sees what another process wrote. */
const POLL_MS = 250;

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

/** The record of every run. A run is held by one process at a time, which alone writes its entries. */
export class Journal implements Disposable {
  readonly index: RunIndex;
  readonly questions: OpenQuestions;

  /** Told when someone, in any process, has asked to cancel a run that this one holds. */
  onCancelAsked: (id: string) => void = () => {};

  readonly #store: Store;
  readonly #config: JournalConfig;
  readonly #lease: HostLease;
  readonly #held = new Set<RunLog>();
  readonly #watchers = new Map<number, Set<() => void>>();
  #ticker?: ReturnType<typeof setInterval>;
  #flushedAt = 0;
  /** Why the latest flush left entries unwritten, if it did. */
  #failure?: unknown;
  #prunedAt = 0;
  /** For a process that starts no runs. One that does prunes as it goes. */
  readonly #pruner = setInterval(() => Promise.try(() => this.#prune(Date.now())).catch(() => {}), 6 * PRUNE_EVERY_MS);
  readonly #onUnload = () => this.#flush();

  constructor(store: Store, home: string, config: JournalConfig) {
    this.#store = store;
    this.#config = config;
    this.#lease = new HostLease(home);
    this.#lease.tidy();
    this.index = new RunIndex(store, this.#lease, (id) => this.#catchUp(id));
    this.questions = new OpenQuestions(store);
    Deno.unrefTimer(this.#pruner);
    addEventListener("unload", this.#onUnload);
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
      const { status, host } = this.#store.sql("SELECT status, host FROM runs WHERE number = ?").get(run.number) ?? {};
      if (status !== run.status || host !== null || !provided()) return undefined;

      this.#store.sql("UPDATE runs SET status = 'queued', host = ?, cancel_asked = 0 WHERE number = ?")
        .run(this.#lease.take(), run.number);
      this.questions.withdraw(run.number);
      return this.index.lastEntry(run.number).position;
    });
    return written === undefined ? undefined : this.#hold({ id: run.id, number: run.number, written });
  }

  /** Records an answer for a run that is standing by for it. Says false if the question is no longer open. */
  answer(run: number, question: string, answer: Answer): boolean {
    const wasOpen = this.#write(() => this.questions.answer(question, answer));
    this.#wake(run);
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
    this.#wake(run);
  }

  /** Resolves when the run may have changed, or when `signal` aborts. */
  changed(run: number, signal?: AbortSignal): Promise<void> {
    const watchers = this.#watchers.getOrInsertComputed(run, () => new Set());

    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(poll);
        signal?.removeEventListener("abort", wake);
        if (watchers.delete(wake) && watchers.size === 0) this.#watchers.delete(run);
        resolve();
      };
      const poll = setTimeout(wake, POLL_MS);
      signal?.addEventListener("abort", wake);
      watchers.add(wake);
    });
  }

  [Symbol.dispose](): void {
    clearInterval(this.#ticker);
    clearInterval(this.#pruner);
    removeEventListener("unload", this.#onUnload);
    this.#flush();
    this.#lease[Symbol.dispose]();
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
      this.#wake(log.number);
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

    const cancelled = this.#store.sql("SELECT id FROM runs WHERE host = ? AND cancel_asked").all(this.#lease.id);
    for (const { id } of cancelled) this.onCancelAsked(String(id));
  }

  #flush(): void {
    this.#failure = RunLog.flushTogether(this.#store, this.#held);
    this.#flushedAt = performance.now();
  }

  #catchUp(id?: string): void {
    const behind = this.#held.values().filter((log) => log.isDeferred && (id === undefined || log.id === id));
    this.#failure = RunLog.flushTogether(this.#store, behind) ?? this.#failure;
  }

  #wake(run: number): void {
    for (const wake of this.#watchers.get(run) ?? []) wake();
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
