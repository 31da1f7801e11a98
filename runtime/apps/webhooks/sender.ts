import type { Kernel } from "../../kernel.ts";
import { settlesWithin } from "../../lib/async.ts";
import { messageOf, ToolError } from "../../lib/errors.ts";
import type { Notify } from "../../lib/notice.ts";
import { type AttemptOutcome, Deliveries, type Delivery } from "./deliveries.ts";
import { SigningSecrets } from "./signing_secrets.ts";
import { TIMEOUT_SECONDS, type WebhookResponse, type WebhookTransport } from "./transport.ts";

/** How often the store is read: while an event may come at any moment, and otherwise. */
const BUSY_POLL_MS = 50;
const IDLE_POLL_MS = 1000;
const STAYS_BUSY_MS = 5000;
const PRUNE_MS = 3600 * 1000;

/** Longer than an attempt and the write of its outcome can take. If a process dies, its attempt is repeated after this. */
const CLAIM_MS = (TIMEOUT_SECONDS + 45) * 1000;

/** The limit is for each owner, so that one's slow receiver delays nobody else. */
const MAX_PARALLEL = 8;
const MAX_RETRY_AFTER_SECONDS = 24 * 3600;
const JITTER = 0.1;
const SHUTDOWN_GRACE_MS = 2000;
const GONE = 410;

export interface SenderDeps {
  kernel: Kernel;
  transport: WebhookTransport;
  /** The owners to send for, each with the secrets that the operator has set for it. */
  owners: ReadonlyMap<string, string | undefined>;
  /** The wait before each further attempt. */
  retrySeconds: readonly number[];
  notify: Notify;
}

/** Sends the deliveries that are due, at least once each. Any number of processes may do so on one store. */
export class WebhookSender implements AsyncDisposable {
  readonly deliveries: Deliveries;
  readonly secrets: SigningSecrets;
  readonly #deps: SenderDeps;
  /** A run has one attempt at a time, so its events arrive in order unless one must be retried. */
  readonly #attempts = new Map<Delivery, Promise<void>>();
  readonly #abandon = new AbortController();
  #timer?: ReturnType<typeof setTimeout>;
  #dueAt = Infinity;
  #busyUntil = 0;
  #prunedAt = -Infinity;

  constructor(deps: SenderDeps) {
    const { store, secrets } = deps.kernel;
    this.#deps = deps;
    this.deliveries = new Deliveries(store);
    this.secrets = new SigningSecrets(deps.owners, store, secrets);
    this.#pollIn(0);
  }

  /** Rejects with a `ToolError` unless deliveries can be sent to the URL. */
  async checkUrl(url: string, signal: AbortSignal): Promise<void> {
    try {
      await this.#deps.transport.check(url, signal);
    } catch (cause) {
      if (!(cause instanceof ToolError)) throw cause;
      const code = cause.code === "denied" ? "denied" : "invalid_arguments";
      throw new ToolError(code, `webhook_url: ${cause.message}`, { cause });
    }
    this.wake();
  }

  /** Call when a delivery may soon be due. */
  wake(): void {
    this.#busyUntil = performance.now() + STAYS_BUSY_MS;
    this.#pollIn(BUSY_POLL_MS);
  }

  /** Sends what is due, for a short while. The next server sends the rest. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#poll();
    await settlesWithin(this.#idle(), SHUTDOWN_GRACE_MS);

    this.#abandon.abort();
    clearTimeout(this.#timer);
    await this.#idle();
  }

  async #idle(): Promise<void> {
    while (this.#attempts.size > 0) await Promise.all(this.#attempts.values());
  }

  /** Never postpones a poll, so that frequent calls cannot keep it from happening. */
  #pollIn(milliseconds: number): void {
    const at = performance.now() + milliseconds;
    if (at >= this.#dueAt || this.#abandon.signal.aborted) return;

    clearTimeout(this.#timer);
    this.#dueAt = at;
    this.#timer = setTimeout(() => {
      this.#dueAt = Infinity;
      this.#poll();
    }, milliseconds);
    Deno.unrefTimer(this.#timer);
  }

  #poll(): void {
    if (this.#abandon.signal.aborted) return;

    const { kernel: { journal }, owners } = this.#deps;
    try {
      const areExpected = this.deliveries.areExpected;
      if (areExpected) this.wake();
      // A run whose process has died, or whose tool results are overdue, ends only once somebody looks.
      if (areExpected || this.deliveries.areAnyWaiting) journal.index.markOrphansInterrupted();

      for (const owner of this.deliveries.ownersDue()) if (owners.has(owner)) this.#startAttempts(owner);
      this.#prune();
    } catch {
      // The store is locked or failing. The next poll tries again, and the store's other users report the error.
    }
    this.#pollIn(performance.now() < this.#busyUntil ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  #startAttempts(owner: string): void {
    const { store } = this.#deps.kernel;

    while (true) {
      const busyRuns = [...this.#attempts.keys()].filter((one) => one.owner === owner).map(({ run_id }) => run_id);
      const due = busyRuns.length < MAX_PARALLEL && this.deliveries.nextDue(owner, busyRuns);
      if (!due) return;
      if (!store.transaction(() => this.deliveries.claim(due, Date.now() + CLAIM_MS))) continue;

      const claimed = { ...due, attempts: due.attempts + 1 };
      const done = this.#attempt(claimed).then(() => {
        this.#attempts.delete(claimed);
        this.wake();
        this.#poll();
      });
      this.#attempts.set(claimed, done);
    }
  }

  /** Never rejects. */
  async #attempt(delivery: Delivery): Promise<void> {
    const { kernel: { store, secrets }, notify } = this.#deps;
    const { id, run_id, url, type } = delivery;
    const outcome = await this.#send(delivery)
      .then((response) => this.#outcomeOf(delivery, response), (error) => this.#outcomeOfError(delivery, error));

    // If the outcome cannot be written, the claim runs out and the delivery is sent again.
    await store.write(() => {
      this.deliveries.record(id, outcome);
      if (outcome.response_status === GONE) this.deliveries.unsubscribe(run_id, outcome.error!);
    }).catch(() => {});

    if (outcome.status !== "failed") return;
    const message = `The webhook ${type} of run ${run_id} was not delivered to ${new URL(url).host}. ${outcome.error}`;
    notify({ level: "warning", message: secrets.mask(message) });
  }

  async #send({ id, owner, url, type, created_at, run_id, run_status, metadata }: Delivery): Promise<WebhookResponse> {
    const { kernel: { secrets }, transport } = this.#deps;
    const data = { run_id, status: run_status, metadata: secrets.mask(JSON.parse(metadata ?? "{}")) };
    const body = JSON.stringify({ type, timestamp: new Date(created_at).toISOString(), data });

    const headers = { "content-type": "application/json", ...await this.secrets.sign(owner, id, body) };
    return await transport.post(url, headers, body, this.#abandon.signal);
  }

  #outcomeOf(delivery: Delivery, { status, retryAfterSeconds }: WebhookResponse): AttemptOutcome {
    const now = { due_at: Date.now(), response_status: status };
    if (status >= 200 && status < 300) return { ...now, status: "delivered", error: null };
    if (status === GONE) {
      return { ...now, status: "failed", error: "The receiver answered 410, so it gets no more events of this run." };
    }

    const hint = status >= 300 && status < 400 ? " Redirects are not followed, so give the final URL." : "";
    return { ...now, ...this.#retry(delivery, retryAfterSeconds), error: `The receiver answered ${status}.${hint}` };
  }

  #outcomeOfError(delivery: Delivery, error: unknown): AttemptOutcome {
    const now = { due_at: Date.now(), response_status: null, error: this.#deps.kernel.secrets.mask(messageOf(error)) };

    if (this.#abandon.signal.aborted) return { ...now, status: "pending", error: "The server stopped meanwhile." };
    if (error instanceof ToolError && error.code === "denied") return { ...now, status: "failed" };
    return { ...now, ...this.#retry(delivery) };
  }

  #retry({ attempts }: Delivery, askedSeconds = 0): Pick<AttemptOutcome, "status" | "due_at"> {
    const scheduled = this.#deps.retrySeconds[attempts - 1];
    if (scheduled === undefined) return { status: "failed", due_at: Date.now() };

    const seconds = Math.max(scheduled * (1 + Math.random() * JITTER), Math.min(askedSeconds, MAX_RETRY_AFTER_SECONDS));
    return { status: "pending", due_at: Date.now() + Math.ceil(seconds * 1000) };
  }

  #prune(): void {
    if (performance.now() - this.#prunedAt < PRUNE_MS) return;

    if (this.deliveries.hasExpired()) this.#deps.kernel.store.transaction(() => this.deliveries.removeExpired());
    this.#prunedAt = performance.now();
  }
}
