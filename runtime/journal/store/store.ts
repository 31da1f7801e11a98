import { join } from "node:path";
import {
  DatabaseSync,
  type SQLInputValue,
  type SQLOutputValue,
  type StatementResultingChanges,
  type StatementSync,
} from "node:sqlite";
import { ConfigError } from "../../config/config_error.ts";
import { messageOf } from "../../lib/errors.ts";
import { MIB } from "../../lib/limits.ts";
import { isLocked, LOCK_WAIT_MS, StoreError, toStoreError } from "./store_error.ts";
import { BUSY_TIMEOUT_MS, WriteLock } from "./write_lock.ts";

const STORE_FILE = "store.db";

/** A checkpoint blocks the host for two syncs of the disk. At SQLite's default, that is every 60 runs or so. */
const CHECKPOINT_PAGES = 8000;

/** After a checkpoint, a log that one large transaction has grown is cut back to this. It is above those 8000 pages. */
const MAX_IDLE_LOG_BYTES = 40 * MIB;

/**
 * The SQLite database in the home folder. Only its owner can read it, and any number of processes can share it.
 * Reads never wait for a writer. A fault of the file or its disk is thrown as a `StoreError`.
 */
export class Store implements Disposable {
  readonly path: string;
  readonly #database: DatabaseSync;
  readonly #statements = new Map<string, Statement>();
  readonly #lock = new WriteLock({
    begin: () => this.sql("BEGIN IMMEDIATE").run(),
    rollBack: () => this.sql("ROLLBACK").run(),
    setBusyTimeout: (milliseconds) => this.exec(`PRAGMA busy_timeout = ${milliseconds}`),
  });

  /** Throws a `ConfigError`. Only the first start, and the first after an upgrade, wait for another process's write. */
  constructor(home: string, { synchronous }: { synchronous: "normal" | "full" }, migrations: readonly string[]) {
    this.path = join(home, STORE_FILE);

    try {
      createPrivately(home, this.path);
      using opening = new DisposableStack();
      this.#database = opening.use(new DatabaseSync(this.path));

      this.exec(`PRAGMA busy_timeout = ${LOCK_WAIT_MS}`);
      this.#enterWalMode();
      this.exec(`PRAGMA synchronous = ${synchronous}; PRAGMA foreign_keys = ON`);
      this.exec(`PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES}; PRAGMA journal_size_limit = ${MAX_IDLE_LOG_BYTES}`);
      this.#migrate(migrations);
      this.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
      opening.move();
    } catch (error) {
      throw cannotOpen(toStoreError(error, this.path), this.path);
    }
  }

  /** Whether another process has had the write lock for as long as a write waits. A shorter lock is no fault. */
  get isStuck(): boolean {
    return this.#lock.isStuck;
  }

  /** Prepares a statement, and caches it. Run statements that write inside `write` or `transaction`. */
  sql(text: string): Statement {
    const prepare = () => new Statement(withStoreErrors(this.path, () => this.#database.prepare(text)), this.path);
    return this.#statements.getOrInsertComputed(text, prepare);
  }

  /** Runs statements that take no values and give no rows. */
  exec(text: string): void {
    withStoreErrors(this.path, () => this.#database.exec(text));
  }

  pragma(name: string): number {
    return Number(this.sql(`PRAGMA ${name}`).get()?.[name]);
  }

  /** Runs a transaction, synchronously if the store is unlocked. Otherwise it waits as `whenUnlocked` does. */
  write<Result>(work: () => Result, signal?: AbortSignal): Promise<Awaited<Result>> {
    return this.whenUnlocked(() => this.transaction(work), signal);
  }

  /**
   * Runs a transaction without waiting. If another process is writing, it throws an error that satisfies `isLocked`.
   */
  transaction<Result>(work: () => Result): Result {
    this.#lock.take();
    return this.#complete(work);
  }

  /** Runs a transaction, and blocks the event loop while it waits. Use it only for synchronous public methods. */
  writeBlocking<Result>(work: () => Result): Result {
    this.#lock.takeBlocking();
    return this.#complete(work);
  }

  /**
   * Calls `attempt` at once, and again for as long as it throws because the store is locked, for up to 10 s and without
   * blocking. An attempt that throws must have changed nothing. A promise that it returns is passed on, not retried.
   */
  whenUnlocked<Result>(attempt: () => Result, signal?: AbortSignal): Promise<Awaited<Result>> {
    try {
      return Promise.resolve(attempt());
    } catch (error) {
      return isLocked(error) ? this.#lock.retry(attempt, error, signal) : Promise.reject(error);
    }
  }

  /** Reads JSON that was stored. SQLite has no checksums, so damage within a long value shows only here. */
  decode<Value>(text: unknown, parse: (text: string) => unknown): Value {
    try {
      return parse(String(text)) as Value;
    } catch {
      throw StoreError.of("damaged", this.path, "a record is not valid JSON");
    }
  }

  [Symbol.dispose](): void {
    this.#database.close();
  }

  #complete<Result>(work: () => Result): Result {
    try {
      const result = work();
      this.sql("COMMIT").run();
      return result;
    } catch (error) {
      if (this.#database.isTransaction) this.sql("ROLLBACK").run();
      throw toStoreError(error, this.path);
    }
  }

  /** SQLite ignores `busy_timeout` for this statement, so two processes that create the store at once must retry. */
  #enterWalMode(): void {
    const deadline = Date.now() + LOCK_WAIT_MS;

    while (true) {
      try {
        // This lets the file shrink, and can be set only before the first page is written.
        if (this.pragma("page_count") === 0) this.exec("PRAGMA auto_vacuum = INCREMENTAL");
        return this.exec("PRAGMA journal_mode = WAL");
      } catch (error) {
        if (!isLocked(error) || Date.now() > deadline) throw error;
      }
    }
  }

  /** Step n takes a store from schema version n to n + 1. */
  #migrate(migrations: readonly string[]): void {
    const version = () => this.pragma("user_version");
    if (version() === migrations.length) return;

    this.writeBlocking(() => {
      if (version() > migrations.length) throw new Error("a newer version of Talaria wrote it");

      for (const step of migrations.slice(version())) this.exec(step);
      this.exec(`PRAGMA user_version = ${migrations.length}`);
    });
  }
}

/** The error's `cause` is always a `StoreError`. */
function cannotOpen(error: unknown, path: string): ConfigError {
  const hint = "Mend or move that file, or set TALARIA_HOME to another folder.";
  const cause = error instanceof StoreError
    ? error
    : new StoreError("other", `Cannot open the store at ${path}: ${messageOf(error)}. ${hint}`, { cause: error });

  return new ConfigError(cause.message, { cause });
}

/** SQLite gives its side files the mode of the main one. */
function createPrivately(home: string, path: string): void {
  Deno.mkdirSync(home, { recursive: true, mode: 0o700 });

  try {
    // An existing file is never opened here: closing it would drop the locks that SQLite holds in this process.
    Deno.openSync(path, { createNew: true, write: true, mode: 0o600 }).close();
  } catch (error) {
    if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
  }
}

type Row = Record<string, SQLOutputValue>;

/**
 * A prepared statement that throws a `StoreError` for a fault of the store. It has no `iterate`, since Deno's takes an
 * error, such as a damaged page, for the end of the rows.
 */
export class Statement {
  readonly #prepared: StatementSync;
  readonly #path: string;

  constructor(prepared: StatementSync, path: string) {
    this.#prepared = prepared;
    this.#path = path;
  }

  run(...values: SQLInputValue[]): StatementResultingChanges {
    return withStoreErrors(this.#path, () => this.#prepared.run(...values));
  }

  get(...values: SQLInputValue[]): Row | undefined {
    return withStoreErrors(this.#path, () => this.#prepared.get(...values));
  }

  all(...values: SQLInputValue[]): Row[] {
    return withStoreErrors(this.#path, () => this.#prepared.all(...values));
  }
}

function withStoreErrors<Result>(path: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw toStoreError(error, path);
  }
}
