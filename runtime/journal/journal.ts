import { ToolError } from "../lib/errors.ts";
import { stringifyJson } from "../lib/json.ts";
import type { Notify } from "../lib/notice.ts";
import type { JournalConfig } from "./config.ts";
import { DeadHosts, HostLease } from "./hosts.ts";
import { OpenLogs } from "./open_logs.ts";
import { Pruner } from "./pruner.ts";
import { RunFolders } from "./run_folders.ts";
import { isFinal, RunIndex, type RunRow } from "./run_index.ts";
import { journalFailure, type LogStart, RunLog } from "./run_log.ts";
import { RunWatchers } from "./run_watchers.ts";
import type { Store } from "./store/store.ts";
import { StoreError } from "./store/store_error.ts";
import { type Answers, Waits } from "./waits.ts";

/** What any process has asked of a run that this process holds, since the run was claimed. */
export interface RunRequests {
  id: string;
  cancel_asked: number;
  /** How many times answers have been stored for it. */
  answers: number;
  /** Not 0 if it is to give up its process. */
  releasing: number;
}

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
  readonly waits: Waits;

  /** Called at each tick, for each run of this process that has any requests. */
  onRequests: (requests: RunRequests) => void = () => {};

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
    this.#openLogs = new OpenLogs(store, notify, () => this.#passOnRequests());
    this.index = new RunIndex(store, this.#deadHosts, (id) => this.#openLogs.flushDeferred(id));
    this.waits = new Waits(store);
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

      this.#store.sql(
        "UPDATE runs SET status = 'queued', host = ?, cancel_asked = 0, answers = 0, releasing = 0 WHERE number = ?",
      ).run(this.#lease.take(), run.number);
      this.waits.withdrawPrompts(run.number);
      return this.index.lastEntry(run.number).position;
    });
    return written === undefined ? undefined : this.#createLog("script", { id: run.id, number: run.number, written });
  }

  /** Stores answers for a run that a process holds. Returns false if one is not open, or the process is letting go. */
  answer(run: number, answers: Answers): boolean {
    const isStored = this.#write(() => {
      const isHeld = this.#store.sql(
        "SELECT 1 FROM runs WHERE number = ? AND host IS NOT NULL AND releasing < 2 AND NOT cancel_asked",
      ).get(run);
      if (!isHeld || !this.waits.answer(answers)) return false;

      this.#store.sql("UPDATE runs SET answers = answers + 1 WHERE number = ?").run(run);
      return true;
    });

    this.#passOnRequests();
    this.#watchers.wake(run);
    return isStored;
  }

  answerCount(run: number): number {
    return Number(this.#store.sql("SELECT answers FROM runs WHERE number = ?").get(run)?.answers);
  }

  /** Asks the process that holds a waiting run to let go of it. */
  requestRelease(run: number): void {
    const update = this.#store.sql("UPDATE runs SET releasing = max(releasing, 1) WHERE number = ?");
    this.#write(() => update.run(run));
    this.#passOnRequests();
  }

  /**
   * Makes later answers wait until this process has let go of the run, so that whoever brings one resumes it. Returns
   * false if there are answers that this process has not seen, or if the store cannot be written now.
   */
  beginRelease(run: number, answersSeen: number): boolean {
    try {
      const update = this.#store.sql("UPDATE runs SET releasing = 2 WHERE number = ? AND answers = ?");
      return this.#store.transaction(() => update.run(run, answersSeen).changes > 0);
    } catch (error) {
      if (error instanceof StoreError) return false;
      throw error;
    }
  }

  /** Ends a run that is waiting. If a process holds the run, asks that process to end it. */
  requestCancel(run: number): void {
    this.#write(() => {
      this.#store.sql(
        "UPDATE runs SET cancel_asked = 1 WHERE number = ? AND (host IS NOT NULL OR status = 'interrupted')",
      ).run(run);
      this.#store.sql(
        "UPDATE runs SET status = 'interrupted', cancel_asked = 1, updated_at = ? " +
          "WHERE number = ? AND host IS NULL AND status LIKE 'awaiting%'",
      )
        .run(Date.now(), run);
      this.waits.withdrawPrompts(run);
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
  #passOnRequests(): void {
    try {
      const select = this.#store.sql(
        "SELECT id, cancel_asked, answers, releasing FROM runs WHERE host = ? AND (cancel_asked OR answers OR releasing)",
      );
      for (const requests of select.all(this.#lease.id)) this.onRequests(requests as unknown as RunRequests);
    } catch {
      // The next tick tries again.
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
