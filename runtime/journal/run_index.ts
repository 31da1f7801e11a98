import { MIB } from "../limits.ts";
import type { Language } from "../sandbox/frames.ts";
import type { Store } from "../store/store.ts";
import type { Entry, EntryKind } from "./entry.ts";
import type { HostLease } from "./host_lease.ts";

const FINAL_STATUSES = ["success", "error", "timeout", "interrupted"] as const;
export const STATUSES = [...FINAL_STATUSES, "queued", "running", "awaiting_approval"] as const;
export type Status = typeof STATUSES[number];

const MAX_INTEGER = 2 ** 31 - 1;
const PAGE_ENTRIES = 500;
const PAGE_CHARS = MIB;

export interface RunRow {
  number: number;
  id: string;
  owner: string;
  title: string;
  language: Language;
  status: Status;
  /** The process at work on it, if one is. */
  host: string | null;
  /** 1 if someone has cancelled it since it was last taken up. */
  cancel_asked: number;
  created_at: number;
  tool_calls: number;
  seconds: number;
  request_hash: string | null;
  /** A `Progress`, as JSON. */
  progress: string;
}

export interface RunQuery {
  /** Every owner's runs, if absent. */
  owner?: string;
  status?: Status;
  /** Only runs with a lower number than this. */
  before?: number;
  limit: number;
}

interface EntryQuery {
  after?: number;
  kinds?: readonly EntryKind[];
  /** Read only this many characters of a call or a result, which may have millions. */
  clip?: number;
}

export function isFinal(status: Status): boolean {
  return FINAL_STATUSES.some((final) => final === status);
}

/** Reads the journal. A run whose process has died is marked `interrupted` by whoever looks next. */
export class RunIndex {
  readonly #store: Store;
  readonly #lease: HostLease;
  readonly #catchUp: (id?: string) => void;

  /** `catchUp` writes what this process has deferred, of one run or of all, so that it never reads behind itself. */
  constructor(store: Store, lease: HostLease, catchUp: (id?: string) => void) {
    this.#catchUp = catchUp;
    this.#store = store;
    this.#lease = lease;
  }

  find(id: string): RunRow | undefined {
    const read = () => this.#rows("SELECT * FROM runs WHERE id = ? AND kind = 'script'", id)[0];

    this.#catchUp(id);
    const run = read();
    return run?.host && this.#buryIfDead(run.host) ? read() : run;
  }

  findByKey(owner: string, key: string): RunRow | undefined {
    return this.#rows("SELECT * FROM runs WHERE owner = ? AND idempotency_key = ?", owner, key)[0];
  }

  /** Newest first. Each form of the query walks an index, so its time does not grow with the journal. */
  list({ owner, status, before = Number.MAX_SAFE_INTEGER, limit }: RunQuery): RunRow[] {
    this.#catchUp();
    this.buryTheDead();

    const filters = Object.entries({ status, owner }).filter(([, value]) => value !== undefined);
    const index = status === undefined ? "" : "INDEXED BY runs_by_status";
    const conditions = filters.map(([column]) => `AND ${column} = ?`).join(" ");

    return this.#rows(
      `SELECT * FROM runs ${index} WHERE kind = 'script' AND number < ? ${conditions} ORDER BY number DESC LIMIT ?`,
      before,
      ...filters.map(([, value]) => value!),
      limit,
    );
  }

  /** How many runs have a status that is not final. */
  count(status: Exclude<Status, typeof FINAL_STATUSES[number]>): number {
    return Number(
      this.#store.sql("SELECT count(*) AS n FROM runs WHERE status = ? AND kind = 'script'").get(status)?.n,
    );
  }

  /** A run's entries in order, read a page at a time, so that the caller may stop or wait between any two. */
  *entries(run: number, query: EntryQuery = {}): Generator<Entry> {
    for (let { after } = query;;) {
      const page = this.page(run, { ...query, after });
      yield* page;

      if (!isFull(page.length, page.reduce((chars, { data }) => chars + data.length, 0))) return;
      after = page.at(-1)!.position;
    }
  }

  /** The first of those, as many as may be held at once. */
  page(run: number, { after = 0, kinds, clip = MAX_INTEGER }: EntryQuery): Entry[] {
    const ofKind = kinds ? `AND kind IN (${kinds.map((kind) => `'${kind}'`)})` : "";
    const select = this.#store.sql(`
      SELECT position, at, kind, call, iif(kind IN ('call', 'result'), substr(data, 1, ?), data) AS data
      FROM entries WHERE run = ? AND position > ? ${ofKind} ORDER BY position`);

    const page: Entry[] = [];
    let chars = 0;
    for (const entry of select.iterate(clip, run, after) as Iterable<unknown> as Iterable<Entry>) {
      chars += entry.data.length;
      if (isFull(page.push(entry), chars)) break;
    }
    return page;
  }

  entry(run: number, position: number): Entry {
    return this.#entries("SELECT * FROM entries WHERE run = ? AND position = ?", run, position)[0]!;
  }

  lastEntry(run: number): Entry {
    return this.#entries("SELECT * FROM entries WHERE run = ? ORDER BY position DESC LIMIT 1", run)[0]!;
  }

  buryTheDead(): void {
    const hosts = this.#store.sql("SELECT DISTINCT host FROM runs WHERE host IS NOT NULL").all();
    for (const { host } of hosts) this.#buryIfDead(String(host));
  }

  #buryIfDead(host: string): boolean {
    if (this.#lease.isAlive(host)) return false;

    this.#store.sql("DELETE FROM approvals WHERE decision IS NULL AND run IN (SELECT number FROM runs WHERE host = ?)")
      .run(host);
    this.#store.sql("UPDATE runs SET status = 'interrupted', host = NULL WHERE host = ?").run(host);
    return true;
  }

  #rows(sql: string, ...values: (string | number)[]): RunRow[] {
    return this.#store.sql(sql).all(...values) as unknown as RunRow[];
  }

  #entries(sql: string, ...values: number[]): Entry[] {
    return this.#store.sql(sql).all(...values) as unknown as Entry[];
  }
}

function isFull(entries: number, chars: number): boolean {
  return entries >= PAGE_ENTRIES || chars >= PAGE_CHARS;
}
