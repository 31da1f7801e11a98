import { join } from "node:path";
import { DatabaseSync, type StatementSync } from "node:sqlite";
import { ConfigError } from "../config/config_error.ts";
import { messageOf } from "../tool_error.ts";
import { MIGRATIONS } from "./migrations.ts";

const STORE_FILE = "store.db";

/** How long to wait for another process's write. */
const BUSY_TIMEOUT_MS = 10_000;

/** A checkpoint blocks the host for two syncs of the disk. At SQLite's default, that is every 60 runs or so. */
const CHECKPOINT_PAGES = 8000;

/** The SQLite database in the home folder. Only its owner can read it, and any number of processes can share it. */
export class Store implements Disposable {
  readonly #database: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(home: string, { synchronous }: { synchronous: "normal" | "full" }) {
    const path = join(home, STORE_FILE);

    try {
      createPrivately(home, path);
      using opening = new DisposableStack();
      this.#database = opening.use(new DatabaseSync(path));

      this.#database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
      this.#enterWalMode();
      this.#database.exec(`PRAGMA synchronous = ${synchronous}; PRAGMA foreign_keys = ON`);
      this.#database.exec(`PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES}`);
      this.#migrate();
      opening.move();
    } catch (cause) {
      const wayOut = "Mend or move that file, or set TALARIA_HOME to another folder.";
      throw new ConfigError(`Cannot open the store at ${path}: ${messageOf(cause)}. ${wayOut}`, { cause });
    }
  }

  /** The prepared form of a statement, made once. */
  sql(text: string): StatementSync {
    if (!this.#statements.has(text)) this.#statements.set(text, this.#database.prepare(text));
    return this.#statements.get(text)!;
  }

  transaction<Result>(work: () => Result): Result {
    this.sql("BEGIN IMMEDIATE").run();
    try {
      const result = work();
      this.sql("COMMIT").run();
      return result;
    } catch (error) {
      if (this.#database.isTransaction) this.sql("ROLLBACK").run();
      throw error;
    }
  }

  [Symbol.dispose](): void {
    this.#database.close();
  }

  /** SQLite does not wait its turn for this one statement, so two first starts at once must retry by themselves. */
  #enterWalMode(): void {
    const giveUpAt = Date.now() + BUSY_TIMEOUT_MS;

    while (true) {
      try {
        return this.#database.exec("PRAGMA journal_mode = WAL");
      } catch (error) {
        if (!isLocked(error) || Date.now() > giveUpAt) throw error;
      }
    }
  }

  #migrate(): void {
    const version = () => Number(this.sql("PRAGMA user_version").get()?.user_version);
    if (version() === MIGRATIONS.length) return;

    this.transaction(() => {
      if (version() > MIGRATIONS.length) throw new Error("a newer version of Talaria wrote it");

      for (const step of MIGRATIONS.slice(version())) this.#database.exec(step);
      this.#database.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
    });
  }
}

/** Whether another process is what stood in the way. */
export function isLocked(error: unknown): boolean {
  return messageOf(error).includes("locked");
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
