import type { Status } from "../../journal/run_index.ts";
import type { Store } from "../../journal/store/store.ts";

export const EVENT_TYPES = ["run.ended", "run.awaiting_approval", "run.awaiting_tool_results"] as const;
export const DELIVERY_STATUSES = ["pending", "delivered", "failed"] as const;

const KEPT_MS = 7 * 24 * 3600 * 1000;

/** One event of a run, and the state of sending it. See the table in `schema.ts`. */
export interface Delivery {
  number: number;
  id: string;
  owner: string;
  run_id: string;
  url: string;
  type: typeof EVENT_TYPES[number];
  run_status: Status;
  metadata: string | null;
  created_at: number;
  status: typeof DELIVERY_STATUSES[number];
  attempts: number;
  due_at: number;
  attempted_at: number | null;
  response_status: number | null;
  error: string | null;
}

export type AttemptOutcome = Pick<Delivery, "status" | "due_at" | "response_status" | "error">;

export interface DeliveryQuery {
  run_id?: string;
  status?: Delivery["status"];
  /** Only deliveries with a lower number than this. */
  before?: number;
  limit: number;
}

/** The store's deliveries. The methods that write must be called inside a transaction. */
export class Deliveries {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Whether a run that has a webhook is in progress, in any process. */
  get areExpected(): boolean {
    const select = "SELECT 1 FROM runs INDEXED BY runs_by_host WHERE host IS NOT NULL AND webhook_url IS NOT NULL";
    return this.#store.sql(select).get() !== undefined;
  }

  /** Whether a run that has a webhook waits for tool results, and so may time out with no process at work on it. */
  get areAnyWaiting(): boolean {
    const select = "SELECT 1 FROM runs WHERE status = 'awaiting_tool_results' AND webhook_url IS NOT NULL";
    return this.#store.sql(select).get() !== undefined;
  }

  find(owner: string, id: string): Delivery | undefined {
    return this.#rows("owner = ? AND id = ?", owner, id)[0];
  }

  /** Newest first. */
  list(owner: string, { run_id, status, before = Number.MAX_SAFE_INTEGER, limit }: DeliveryQuery): Delivery[] {
    const filters = Object.entries({ owner, run_id, status }).filter(([, value]) => value !== undefined);
    const conditions = filters.map(([column]) => `${column} = ?`).join(" AND ");

    const values = filters.map(([, value]) => value!);
    return this.#rows(`${conditions} AND number < ? ORDER BY number DESC LIMIT ?`, ...values, before, limit);
  }

  /** The owners that have a delivery to send now. */
  ownersDue(): string[] {
    const select =
      "SELECT DISTINCT owner FROM deliveries INDEXED BY due_deliveries WHERE status = 'pending' AND due_at <= ?";
    return this.#store.sql(select).all(Date.now()).map(({ owner }) => String(owner));
  }

  /** The owner's delivery that has been due for longest, among those of other runs than `exceptRuns`. */
  nextDue(owner: string, exceptRuns: readonly string[]): Delivery | undefined {
    return this.#rows(
      "status = 'pending' AND due_at <= ? AND +owner = ? AND run_id NOT IN (SELECT value FROM json_each(?)) " +
        "ORDER BY due_at, number LIMIT 1",
      ...[Date.now(), owner, JSON.stringify(exceptRuns)],
    )[0];
  }

  /** Counts an attempt, and keeps other processes from making one until `until`. False if one was faster. */
  claim({ id, attempts, due_at }: Delivery, until: number): boolean {
    return this.#store.sql(
      "UPDATE deliveries SET attempts = attempts + 1, attempted_at = ?, due_at = ? " +
        "WHERE id = ? AND status = 'pending' AND attempts = ? AND due_at = ?",
    ).run(Date.now(), until, id, attempts, due_at).changes > 0;
  }

  record(id: string, { status, due_at, response_status, error }: AttemptOutcome): void {
    this.#store.sql("UPDATE deliveries SET status = ?, due_at = ?, response_status = ?, error = ? WHERE id = ?")
      .run(status, due_at, response_status, error, id);
  }

  /** Fails the run's pending deliveries, and queues no more for it. */
  unsubscribe(runId: string, error: string): void {
    this.#store.sql("UPDATE runs SET webhook_url = NULL WHERE id = ?").run(runId);
    this.#store.sql(
      "UPDATE deliveries SET status = 'failed', error = ? WHERE status = 'pending' AND run_id = ?",
    ).run(error, runId);
  }

  /** Starts the attempts over. Returns false if the delivery is still pending. */
  requeue(id: string): boolean {
    return this.#store.sql(
      "UPDATE deliveries SET status = 'pending', attempts = 0, due_at = ? WHERE id = ? AND status != 'pending'",
    ).run(Date.now(), id).changes > 0;
  }

  hasExpired(): boolean {
    return this.#rows("status != 'pending' AND due_at < ? LIMIT 1", Date.now() - KEPT_MS).length > 0;
  }

  removeExpired(): void {
    this.#store.sql("DELETE FROM deliveries WHERE status != 'pending' AND due_at < ?").run(Date.now() - KEPT_MS);
  }

  #rows(condition: string, ...values: (string | number)[]): Delivery[] {
    return this.#store.sql(`SELECT * FROM deliveries WHERE ${condition}`).all(...values) as unknown as Delivery[];
  }
}
