import { ToolError } from "../lib/errors.ts";
import { MIB } from "../lib/limits.ts";
import type { Language } from "../process/frames.ts";
import { endAbandonedRuns } from "./abandoned_runs.ts";
import { type Entry, type EntryKind, HAS_VALID_DATA } from "./entry.ts";
import { type DeadHosts, STILL_WAITS } from "./hosts.ts";
import { filterSql, type RunFilters } from "./run_filters.ts";
import type { Store } from "./store/store.ts";
import { StoreError } from "./store/store_error.ts";

const FINAL_STATUSES = ["success", "error", "timeout", "interrupted"] as const;
const WAITING_STATUSES = ["awaiting_approval", "awaiting_tool_results"] as const;
export const STATUSES = [...FINAL_STATUSES, "queued", "running", ...WAITING_STATUSES] as const;
export type Status = typeof STATUSES[number];
export type WaitingStatus = typeof WAITING_STATUSES[number];
export const OPEN_STATUSES: readonly Status[] = STATUSES.filter((status) => !isFinal(status));

const MAX_INTEGER = 2 ** 31 - 1;
const PAGE_ENTRIES = 500;
const PAGE_BYTES = MIB;

export interface RunRow {
  number: number;
  id: string;
  owner: string;
  title: string;
  language: Language;
  status: Status;
  /** The process that holds the run, if any. */
  host: string | null;
  /** 1 if the run has been cancelled since it was last claimed. */
  cancel_asked: number;
  created_at: number;
  tool_calls: number;
  seconds: number;
  request_hash: string | null;
  /** A `Progress`, as JSON. */
  progress: string;
  /** 1 while its changes have yet to be rolled back. Such a run is never removed. */
  needs_rollback: number;
  /** Why it can be neither resumed nor replayed, in whole sentences. */
  unrepeatable: string | null;
  /** An object of strings, as JSON. */
  metadata: string | null;
  /** The id of its workspace, if that was created over HTTP. */
  workspace: string | null;
}

export interface RunQuery extends RunFilters {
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

export function isWaiting(status: Status): status is WaitingStatus {
  return WAITING_STATUSES.some((waiting) => waiting === status);
}

/** Reads the journal. A run whose process has died is marked `interrupted` by whoever looks next. */
export class RunIndex {
  readonly #store: Store;
  readonly #deadHosts: DeadHosts;
  readonly #flushDeferred: (id?: string) => void;

  /** `flushDeferred` writes this process's deferred entries, of one run or of all, so that reads see them. */
  constructor(store: Store, deadHosts: DeadHosts, flushDeferred: (id?: string) => void) {
    this.#flushDeferred = flushDeferred;
    this.#store = store;
    this.#deadHosts = deadHosts;
  }

  find(id: string): RunRow | undefined {
    const read = () => this.#rows("SELECT * FROM runs WHERE id = ? AND kind = 'script'", id)[0];

    this.#flushDeferred(id);
    const run = read();
    if (run) this.#store.decode(run.progress, JSON.parse);
    if (!run?.host) return run?.status === "awaiting_tool_results" && endAbandonedRuns(this.#store) ? read() : run;
    if (!this.#deadHosts.has(run.host)) return run;

    // The host may have closed the run just before it ended.
    if (this.#deadHosts.tryRelease([run.host])) endAbandonedRuns(this.#store);
    const current = read();
    return current && this.#asReleased(current, [run.host]);
  }

  findByKey(owner: string, key: string): RunRow | undefined {
    return this.#rows("SELECT * FROM runs WHERE owner = ? AND idempotency_key = ?", owner, key)[0];
  }

  /** Newest first. Each form of the query walks an index, so only the time of a search grows with the journal. */
  list({ owner, status, before = Number.MAX_SAFE_INTEGER, limit, ...others }: RunQuery): RunRow[] {
    this.#flushDeferred();
    const unmarked = this.markOrphansInterrupted();

    const filters = Object.entries({ status, owner }).filter(([, value]) => value !== undefined);
    // A search may read every run, which is quicker straight from the table.
    const otherwise = others.search ? "NOT INDEXED" : "";
    const index = status === undefined || unmarked.length > 0 ? otherwise : "INDEXED BY runs_by_status";
    const { source = `runs ${index}`, number, ...more } = filterSql(this.#store, others);
    const conditions = filters.map(([column]) =>
      `AND ${column === "status" && unmarked.length > 0 ? statusSql(unmarked) : column} = ?`
    ).join(" ");

    return this.#rows(
      `SELECT runs.* FROM ${source} WHERE kind = 'script' AND ${number} < ? ${conditions} ${more.conditions}
      ORDER BY ${number} DESC LIMIT ?`,
      before,
      ...filters.map(([, value]) => value!),
      ...more.values,
      limit,
    ).map((run) => this.#asReleased(run, unmarked));
  }

  /** The atomic runs that no process is left to roll back. */
  needingRollback(): RunRow[] {
    const ids = this.#store.sql("SELECT id FROM runs WHERE needs_rollback = 1").all().map(({ id }) => String(id));
    return ids.flatMap((id) => this.find(id) ?? []).filter(({ host }) => host === null);
  }

  /** How many runs have a status that is not final. */
  count(status: Exclude<Status, typeof FINAL_STATUSES[number]>): number {
    return Number(
      this.#store.sql("SELECT count(*) AS n FROM runs WHERE status = ? AND kind = 'script'").get(status)?.n,
    );
  }

  /** A run's entries in order, read a page at a time, so that the caller may stop or wait between any two. */
  *entries(run: number, query: EntryQuery = {}): Generator<Entry> {
    for (let page = this.page(run, query); page.length > 0;) {
      yield* page;
      page = this.page(run, { ...query, after: page.at(-1)!.position });
    }
  }

  /** The first page of `entries`, limited by count and by size. */
  page(run: number, { after = 0, kinds, clip = MAX_INTEGER }: EntryQuery): Entry[] {
    const ofKind = kinds ? `AND kind IN (${kinds.map((kind) => `'${kind}'`)})` : "";
    const wanted = `FROM entries WHERE run = ?2 AND position > ?3 ${ofKind}`;

    const sizes = this.#store.sql(`
      SELECT position, iif(kind IN ('call', 'result'), min(octet_length(data), ?1), octet_length(data)) AS size
      ${wanted} ORDER BY position LIMIT ${PAGE_ENTRIES}`).all(clip, run, after);

    let bytes = 0;
    const last = sizes.find(({ size }) => (bytes += Number(size)) >= PAGE_BYTES) ?? sizes.at(-1);
    if (!last) return [];

    return this.#entries(
      "position, at, kind, call, iif(kind IN ('call', 'result'), substr(data, 1, ?1), data) AS data",
      `${wanted} AND position <= ?4 ORDER BY position`,
      [clip, run, after, Number(last.position)],
    );
  }

  entry(run: number, position: number): Entry {
    return this.#entries("*", "FROM entries WHERE run = ? AND position = ?", [run, position])[0] ?? throwRemoved();
  }

  lastEntry(run: number): Entry {
    return this.#entries("*", "FROM entries WHERE run = ? ORDER BY position DESC LIMIT 1", [run])[0] ?? throwRemoved();
  }

  /** Marks the runs of dead hosts as `interrupted`. Returns those hosts if the store could not be written. */
  markOrphansInterrupted(): string[] {
    const hosts = this.#deadHosts.all();
    if (!this.#deadHosts.tryRelease(hosts)) return hosts;

    endAbandonedRuns(this.#store);
    return [];
  }

  /** Shows a run of a dead host as it will be once it is released, even if that could not be written yet. */
  #asReleased(run: RunRow, deadHosts: readonly string[]): RunRow {
    if (run.host === null || !deadHosts.includes(run.host)) return run;

    const stillWaits = this.#store.sql(`SELECT 1 FROM runs WHERE number = ? AND ${STILL_WAITS}`).get(run.number);
    return { ...run, status: stillWaits ? run.status : "interrupted", host: null };
  }

  #rows(sql: string, ...values: (string | number)[]): RunRow[] {
    return this.#store.sql(sql).all(...values) as unknown as RunRow[];
  }

  #entries(columns: string, source: string, values: number[]): Entry[] {
    const rows = this.#store.sql(`SELECT ${columns}, ${HAS_VALID_DATA} AS is_valid ${source}`).all(...values);
    if (rows.every(({ is_valid }) => is_valid)) return rows as unknown as Entry[];

    throw StoreError.of("damaged", this.#store.path, "an entry of the run is not valid JSON");
  }
}

/** An SQL expression for the status that `#asReleased` gives. */
function statusSql(deadHosts: readonly string[]): string {
  const hosts = deadHosts.map((host) => `'${host.replaceAll("'", "''")}'`);
  return `iif(host IN (${hosts}) AND ${STILL_WAITS} IS NOT 1, 'interrupted', status)`;
}

function throwRemoved(): never {
  throw new ToolError("not_found", "The run has just been removed from the journal.");
}
