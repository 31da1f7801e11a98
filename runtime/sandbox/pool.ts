import { ToolError } from "../lib/errors.ts";
import type { SandboxConfig } from "./config.ts";
import { PoolAutoscaler } from "./pool_autoscaler.ts";
import { DiedIdleError, type Sandbox } from "./sandbox.ts";

/** How long a process beyond the first may sit idle. */
const IDLE_TIMEOUT_MS = 60_000;

/** The owner of a run. A process that has served one domain never serves another. */
export interface Tenant {
  domain: string;
  /** Whether the process may serve the domain again. */
  reuse: boolean;
  /** The pool that serves it, if not the common one. */
  pool?: string;
  /** Its runs come in bulk, so throughput matters more than how soon one starts. */
  isBulk?: boolean;
}

interface Idle {
  sandbox: Sandbox;
  since: number;
  /** Absent if the process has served nobody. */
  domain?: string;
}

interface Waiter extends Tenant {
  resolve(sandbox: Sandbox): void;
  reject(reason: unknown): void;
}

/** The warm processes of one engine, and the bounded queue of runs that wait for them. */
export class Pool implements AsyncDisposable {
  readonly #start: (signal: AbortSignal) => Promise<Sandbox>;
  readonly #config: SandboxConfig;
  readonly #closing = new AbortController();

  readonly #live = new Set<Sandbox>();
  readonly #booting = new Set<Promise<void>>();
  /** The most recently used come last. */
  #idle: Idle[] = [];
  readonly #waiters = new Set<Waiter>();
  #busy = 0;
  #rewinding = 0;
  /** Whether to keep an unused process ready. This is set once any tenant needs a new process for each run. */
  #keepsSpare = false;
  readonly #autoscaler = new PoolAutoscaler(() => this.#balance());
  readonly #idleTimer = setInterval(() => this.#retireIdle(), IDLE_TIMEOUT_MS / 2);

  constructor(start: (signal: AbortSignal) => Promise<Sandbox>, config: SandboxConfig) {
    this.#start = start;
    this.#config = config;
    Deno.unrefTimer(this.#idleTimer);
  }

  get size(): number {
    return this.#live.size;
  }

  /** Throws if one more run would pass the queue's bound. */
  checkRoom(): void {
    const { pool_size, max_queue } = this.#config;
    if (this.#busy + this.#waiters.size < pool_size + max_queue) return;

    throw new QueueFullError(
      "limit_exceeded",
      `Every sandbox is busy and ${max_queue} runs are waiting. Try again shortly, or raise sandbox.max_queue.`,
    );
  }

  /** Lends a clean sandbox to `work`, in order of arrival. */
  async use<Result>(tenant: Tenant, signal: AbortSignal, work: (sandbox: Sandbox) => Promise<Result>): Promise<Result> {
    this.#keepsSpare ||= !tenant.reuse;

    for (let retries = this.#config.pool_size;; retries--) {
      const sandbox = await this.#acquire(tenant, signal);

      try {
        return await work(sandbox);
      } catch (error) {
        if (!(error instanceof DiedIdleError) || retries === 0) throw error;
      } finally {
        this.#busy--;
        this.#reclaim(sandbox, tenant);
      }
    }
  }

  /** Resolves once the process is ready, or has failed to start. */
  addProcess(): Promise<void> {
    const boot = this.#boot().then((started) => {
      this.#booting.delete(boot);
      if (started) this.#balance();
    });
    this.#booting.add(boot);
    return boot;
  }

  /** Removes a clean sandbox from the pool. The caller then owns it. */
  async take(tenant: Tenant, signal: AbortSignal): Promise<Sandbox> {
    const sandbox = await this.#acquire(tenant, signal);

    this.#busy--;
    this.#live.delete(sandbox);
    this.#balance();
    return sandbox;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#idleTimer);
    this.#autoscaler.stopSampling();
    this.#closing.abort();
    this.#rejectWaiters(new ToolError("failed", "The runtime was closed."));

    await Promise.all(this.#booting);
    await Promise.all(Array.from(this.#live, (sandbox) => sandbox[Symbol.asyncDispose]()));
  }

  #acquire(tenant: Tenant, signal: AbortSignal): Promise<Sandbox> {
    signal.throwIfAborted();

    const { promise, resolve, reject } = Promise.withResolvers<Sandbox>();
    const waiter = { ...tenant, resolve, reject };
    const leave = () => this.#waiters.delete(waiter) && waiter.reject(signal.reason);
    signal.addEventListener("abort", leave);

    this.#waiters.add(waiter);
    this.#balance();
    return promise.finally(() => signal.removeEventListener("abort", leave));
  }

  async #reclaim(sandbox: Sandbox, { domain, reuse }: Tenant): Promise<void> {
    this.#rewinding++;
    const isReusable = reuse && await sandbox.waitForRewind();
    this.#rewinding--;

    if (isReusable) this.#idle.push({ sandbox, since: Date.now(), domain });
    else await sandbox[Symbol.asyncDispose]();
    this.#balance();
  }

  /** Returns idle processes to waiting runs, and starts as many more as are wanted. */
  #balance(): void {
    if (this.#closing.signal.aborted) return;

    this.#idle = this.#idle.filter(({ sandbox }) => sandbox.alive);
    for (const waiter of this.#waiters) {
      if (this.#idle.length === 0 || this.#busy >= this.#config.pool_size) break;
      this.#serve(waiter);
    }
    if (this.#waiters.size === 0) this.#autoscaler.stopSampling();

    while (this.#wantsAnother()) this.addProcess();
  }

  #serve(waiter: Waiter): void {
    const own = this.#idle.findLastIndex(({ domain }) => domain === waiter.domain);
    const at = own >= 0 ? own : this.#idle.findLastIndex(({ domain }) => domain === undefined);

    if (at >= 0) {
      this.#waiters.delete(waiter);
      this.#busy++;
      this.#autoscaler.noteProgress();
      waiter.resolve(this.#idle.splice(at, 1)[0]!.sandbox);
    } else if (this.#isFull() && this.#booting.size === 0) {
      // Evicts another domain's process. Otherwise a busy domain could keep this one waiting for ever.
      this.#idle.shift()!.sandbox[Symbol.asyncDispose]();
    }
  }

  #wantsAnother(): boolean {
    const unused = this.#idle.filter(({ domain }) => domain === undefined).length;
    const wanted = this.#waiters.size + Number(this.#keepsSpare);

    return unused + this.#booting.size + this.#rewinding < wanted && !this.#isFull() &&
      this.#booting.size < navigator.hardwareConcurrency && this.#isWorthAnother();
  }

  #isWorthAnother(): boolean {
    const hasCoresLeft = this.#live.size + this.#booting.size < navigator.hardwareConcurrency;
    const isAllBulk = this.#waiters.values().every(({ isBulk }) => isBulk);
    return hasCoresLeft || this.#keepsSpare || !isAllBulk || (this.#busy > 0 && this.#autoscaler.allowsAnother());
  }

  #isFull(): boolean {
    return this.#live.size + this.#booting.size >= this.#config.pool_size + Number(this.#keepsSpare);
  }

  async #boot(): Promise<boolean> {
    try {
      const sandbox = await this.#start(this.#closing.signal);
      this.#live.add(sandbox);
      this.#idle.push({ sandbox, since: Date.now() });

      sandbox.ended.then(() => {
        this.#live.delete(sandbox);
        this.#balance();
      });
      return true;
    } catch (error) {
      // If a process is busy, the waiters can stay: the queue is checked again when it finishes.
      if (this.#busy + this.#rewinding === 0) this.#rejectWaiters(error);
      return false;
    }
  }

  #rejectWaiters(reason: unknown): void {
    for (const waiter of this.#waiters) waiter.reject(reason);
    this.#waiters.clear();
  }

  #retireIdle(): void {
    while (this.#idle.length > 1 && Date.now() - this.#idle[0]!.since > IDLE_TIMEOUT_MS) {
      this.#idle.shift()!.sandbox[Symbol.asyncDispose]();
    }
  }
}

/** The queue is full. Unlike other limits, a caller should respond to this one by retrying. */
export class QueueFullError extends ToolError {}
