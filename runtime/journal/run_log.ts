import { stringifyJson } from "../json.ts";
import { MIB } from "../limits.ts";
import type { Store } from "../store/store.ts";

export type EntryKind = "call" | "verdict" | "result" | "failure";

interface PendingEntry {
  at: number;
  kind: EntryKind;
  call: number;
  data: string;
}

const BATCH_ENTRIES = 256;
const BATCH_CHARS = MIB;

/** The journal of one run, or of one direct call. Entries are written in batches, and always before an effect. */
export class RunLog {
  readonly id: string = crypto.randomUUID();
  readonly #store: Store;
  readonly #number: number;
  #written = 0;
  #pending: PendingEntry[] = [];
  #pendingChars = 0;
  #finished = false;

  constructor(store: Store, kind: "script" | "call", request: unknown) {
    this.#store = store;

    const insert = store.sql("INSERT INTO runs (id, kind, status, created_at, request) VALUES (?, ?, 'running', ?, ?)");
    this.#number = Number(insert.run(this.id, kind, Date.now(), stringifyJson(request)).lastInsertRowid);
  }

  append(kind: EntryKind, call: number, data: string): void {
    if (this.#finished) return;

    this.#pending.push({ at: Date.now(), kind, call, data });
    this.#pendingChars += data.length;
    if (this.#pending.length >= BATCH_ENTRIES || this.#pendingChars >= BATCH_CHARS) this.commit();
  }

  /** Makes every entry so far survive the death of this process. */
  commit(alongWith?: () => void): void {
    const insert = this.#store.sql("INSERT INTO entries (run, position, at, kind, call, data) VALUES (?,?,?,?,?,?)");

    this.#store.transaction(() => {
      this.#pending.forEach(({ at, kind, call, data }, index) => {
        insert.run(this.#number, this.#written + index + 1, at, kind, call, data);
      });
      alongWith?.();
    });

    this.#written += this.#pending.length;
    this.#pending = [];
    this.#pendingChars = 0;
  }

  finish(status: string, result?: unknown): void {
    const update = this.#store.sql("UPDATE runs SET status = ?, result = ? WHERE number = ?");
    this.#finished = true;
    this.commit(() => update.run(status, stringifyJson(result), this.#number));
  }
}
