import { ToolError } from "../lib/errors.ts";
import { stringifyJson } from "../lib/json.ts";
import type { Notify } from "../lib/notice.ts";
import type { Answer } from "../tool/prompt.ts";
import type { JournalConfig } from "./config.ts";
import { DeadHosts, HostLease } from "./hosts.ts";
import { OpenLogs } from "./open_logs.ts";
import { OpenQuestions, type Question } from "./open_questions.ts";
import { Pruner } from "./pruner.ts";
import { RunFolders } from "./run_folders.ts";
import { isFinal, RunIndex, type RunRow } from "./run_index.ts";
import { journalFailure, type LogStart, RunLog } from "./run_log.ts";
import type { Store } from "./store/store.ts";
import { StoreError } from "./store/store_error.ts";

/** How soon a watcher sees what another process wrote. */
const POLL_MS = 250;

export interface NewRun {
  kind: "script" | "call";
  owner: string;
  title: string;
  language?: string;
  request: unknown;
  webhookUrl?: string;
  idempotency?: { key: string; hash: string };
  metadata?: Record<string, string>;
  /** The id of its workspace, if that was created over HTTP. */
  workspace?: string;
  /** Called under the store's lock. It throws a `ToolError` to refuse the run. */
  admit?(): void;
}

/**
 * The record of every run. A run is held by one process at a time, which alone writes its entries. A synchronous method
 * that writes throws if the store is locked, and so belongs in `whenUnlocked`.
 */
export class Journal implements AsyncDisposable {
  readonly index: RunIndex;
  readonly questions: OpenQuestions;

  /** Called when any process has asked to cancel a run that this process holds. */
  onCancelRequested: (id: string) => void = () => {};

  readonly #store: Store;
  readonly #lease: HostLease;
  readonly #folders: RunFolders;
  readonly #deadHosts: DeadHosts;
  readonly #pruner: Pruner;
  readonly #openLogs: OpenLogs;
  readonly #watchers = new RunWatchers();

  constructor(store: Store, home: string, config: JournalConfig, notify: Notify) {
    this.#store = store;
    this.#lease = new HostLease(home);
    this.#lease.removeStaleFiles();
    this.#folders = new RunFolders(store, home);
    this.#deadHosts = new DeadHosts(store, this.#lease, this.#folders);
    this.#pruner = new Pruner(store, config, this.#folders, this.#deadHosts);
    this.#openLogs = new OpenLogs(
      store,
      notify,
      () => this.#cancelRequests().forEach((id) => this.onCancelRequested(id)),
    );
    this.index = new RunIndex(store, this.#deadHosts, (id) => this.#openLogs.flushDeferred(id));
    this.questions = new OpenQuestions(store);
  }

  /** Repeats `attempt` while it finds the store locked, for up to 10 s. See `Store.whenUnlocked`. */
  whenUnlocked<Result>(attempt: () => Result, signal?: AbortSignal): Promise<Awaited<Result>> {
    return this.#store.whenUnlocked(attempt, signal);
  }

  /** Records a new run as queued, or throws. Once this returns, the run is not lost whatever happens to the process. */
  open(run: NewRun): RunLog {
    const id = crypto.randomUUID();
    const number = this.#write(() => this.#insert(id, run, Date.now()));
    return this.#createLog(run.kind, { id, number, written: 1 });
  }

  /**
   * Opens a run that will never be resumed after a crash. Its start and end are batched like its other entries: they
   * are written at the next tick, or before an effect.
   */
  openDeferred(run: NewRun): RunLog {
    this.#openLogs.flushIfOverdue();

    // Logs that cannot be written stay in memory, so stop deferring before they pile up.
    if (this.#openLogs.failure) return this.open(run);

    const [id, now] = [crypto.randomUUID(), Date.now()];
    return this.#createLog(run.kind, { id, insert: () => this.#insert(id, run, now) });
  }

  /** Throws while writes to the store are failing. A deferred run would not notice that by itself. */
  checkWritable(): void {
    if (this.#openLogs.failure) throw this.#openLogs.failure;
  }

  /** Takes over a stopped run, unless it has changed since it was read or `precondition` returns false. */
  claim(run: RunRow, precondition: () => boolean = () => true): RunLog | undefined {
    const written = this.#write(() => {
      this.#deadHosts.release();
      const isUnchanged = this.#store.sql(
        "SELECT 1 FROM runs WHERE number = ? AND status = ? AND host IS NULL AND unrepeatable IS NULL",
      ).get(run.number, run.status);
      if (!isUnchanged || !precondition()) return undefined;

      this.#store.sql("UPDATE runs SET status = 'queued', host = ?, cancel_asked = 0 WHERE number = ?")
        .run(this.#lease.take(), run.number);
      this.questions.withdraw(run.number);
      return this.index.lastEntry(run.number).position;
    });
    return written === undefined ? undefined : this.#createLog("script", { id: run.id, number: run.number, written });
  }

  ask(run: number, question: Question): void {
    this.#write(() => this.questions.add(run, question));
  }

  withdraw(run: number): void {
    this.#write(() => this.questions.withdraw(run));
  }

  /** Records the answer for a waiting run. Returns false if the question is no longer open. */
  answer(run: number, question: string, answer: Answer): boolean {
    const wasOpen = this.#write(() => this.questions.answer(question, answer));
    this.#watchers.wake(run);
    return wasOpen;
  }

  /** Ends a run that awaits approval. If a process holds the run, asks that process to end it. */
  requestCancel(run: number): void {
    this.#write(() => {
      this.#store.sql("UPDATE runs SET cancel_asked = 1 WHERE number = ? AND host IS NOT NULL").run(run);
      this.#store.sql(
        "UPDATE runs SET status = 'interrupted', cancel_asked = 1, updated_at = ? " +
          "WHERE number = ? AND host IS NULL AND status = 'awaiting_approval'",
      )
        .run(Date.now(), run);
      this.questions.withdraw(run);
    });

    this.#openLogs.tick();
    this.#watchers.wake(run);
  }

  /** The path of a run's private folder. Whoever creates the folder must set `hasFiles` in the run's progress. */
  folderOf(id: string): string {
    return this.#folders.pathOf(id);
  }

  /** While this is set, the run is kept, and if its host dies the next process rolls it back. */
  async setNeedsRollback(id: string, needsRollback: boolean): Promise<void> {
    await this.whenUnlocked(() => this.#write(() => this.setNeedsRollbackNow(id, needsRollback)));
  }

  /** Like `setNeedsRollback`, inside the caller's transaction. */
  setNeedsRollbackNow(id: string, needsRollback: boolean): void {
    this.#store.sql("UPDATE runs SET needs_rollback = ? WHERE id = ?").run(Number(needsRollback), id);
  }

  /** Bars a run from resume and replay, and measures its folder again. Returns false if the run is gone or held. */
  markUnrepeatable(id: string, reason: string): Promise<boolean> {
    const mark = () => {
      this.#deadHosts.release();
      const update = this.#store.sql("UPDATE runs SET unrepeatable = ? WHERE id = ? AND host IS NULL");
      if (update.run(reason, id).changes === 0) return false;

      this.#folders.measure(id);
      return true;
    };
    return this.whenUnlocked(() => this.#write(mark));
  }

  /** Removes a run and its folder, and frees the space. `check` runs under the lock, and can throw to keep the run. */
  async delete(id: string, check: (run?: RunRow) => void): Promise<void> {
    await this.whenUnlocked(() => {
      this.#openLogs.flushDeferred(id);
      this.#store.transaction(() => {
        this.#deadHosts.release();
        check(this.#store.sql("SELECT * FROM runs WHERE id = ? AND kind = 'script'").get(id) as RunRow | undefined);
        this.#store.sql("DELETE FROM runs WHERE id = ?").run(id);
      });
    });
    await this.#pruner.cleanUpAfter(id);
  }

  /** For a caller that reads its runs some time after they end. See `Pruner.keepNewRuns`. */
  keepNewRuns(): Disposable {
    return this.#pruner.keepNewRuns();
  }

  /** Resolves when the run may have changed, or when `signal` aborts. */
  changed(run: number, signal?: AbortSignal): Promise<void> {
    return this.#watchers.changed(run, signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#openLogs[Symbol.asyncDispose]();
    await this.#pruner[Symbol.asyncDispose]();
    this.#lease[Symbol.dispose]();
  }

  #insert(id: string, run: NewRun, now: number): number {
    const { kind, owner, title, language = null, request, idempotency: { key = null, hash = null } = {} } = run;
    const metadata = run.metadata ? JSON.stringify(run.metadata) : null;

    // The runs of a dead process must not count against a limit.
    if (run.admit) this.#deadHosts.release();
    run.admit?.();

    const { lastInsertRowid: number } = this.#store.sql(`
      INSERT INTO runs (id, kind, owner, title, language, status, host, created_at, updated_at, idempotency_key, request_hash,
        metadata, workspace)
      VALUES (?, ?, ?, ?, ?, 'queued', ?, ?, ?, ?, ?, ?, ?)`)
      .run(id, kind, owner, title, language, this.#lease.take(), now, now, key, hash, metadata, run.workspace ?? null);

    this.#store.sql("INSERT INTO entries VALUES (?, 1, ?, 'request', 0, ?)").run(number, now, stringifyJson(request));
    if (run.webhookUrl) this.#store.sql("UPDATE runs SET webhook_url = ? WHERE id = ?").run(run.webhookUrl, id);
    return Number(number);
  }

  #createLog(kind: NewRun["kind"], start: LogStart): RunLog {
    const log: RunLog = new RunLog(this.#store, start, {
      onClosing: (number, { status, progress }) => {
        if (progress.hasFiles) this.#folders.measure(start.id);
        if (kind === "script" && isFinal(status)) {
          this.#store.sql("UPDATE journal SET last_ended = ? WHERE id = 1").run(number);
        }
      },
      onCommit: () => {
        this.#watchers.wake(log.number);
        if (!log.isClosed) return;

        this.#openLogs.delete(log);
        this.#pruner.onRunEnded();
      },
    });
    this.#openLogs.add(log);
    this.#pruner.onRunStarted();
    return log;
  }

  /**
   * This runs on a timer, where an error would end the process. The next use of the store reports the error instead.
   */
  #cancelRequests(): string[] {
    try {
      const select = this.#store.sql("SELECT id FROM runs WHERE host = ? AND cancel_asked");
      return select.all(this.#lease.id).map(({ id }) => String(id));
    } catch {
      return [];
    }
  }

  #write<Result>(work: () => Result): Result {
    try {
      return this.#store.transaction(work);
    } catch (cause) {
      throw cause instanceof ToolError && !(cause instanceof StoreError) ? cause : journalFailure(cause);
    }
  }
}

/** This process's waiters for changes to runs, by run number. */
export class RunWatchers {
  readonly #watchers = new Map<number, Set<() => void>>();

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

  wake(run: number): void {
    for (const wake of this.#watchers.get(run) ?? []) wake();
  }
}
