import { setImmediate as nextTurn } from "node:timers/promises";
import { untilAborted } from "../lib/async.ts";
import type { Launcher } from "./launcher.ts";
import type { Sandbox } from "./sandbox.ts";

/** How many processes are started ahead of need. One that is not forked takes twenty times the memory. */
const SPARES = { forked: 2, booted: 1 };

/** How long a rewound process may wait for its domain's next run, unless it is the only one. */
const IDLE_TIMEOUT_MS = 60_000;
const MAX_IDLE = { forked: 64, booted: 8 };

interface Rewound {
  sandbox: Sandbox;
  domain: string;
  since: number;
  isReady: Promise<boolean>;
}

/** The processes of one engine: those that are started ahead of need, and those that are rewound to be used again. */
export class ReadySandboxes implements AsyncDisposable {
  /** Every process, including those that are in use. */
  readonly live: Set<Sandbox> = new Set();

  readonly #launcher: Launcher;
  /** Processes that are being started or ended. */
  readonly #pending = new Set<Promise<unknown>>();
  readonly #spares: Promise<Sandbox>[] = [];
  /** The most recently used come last. */
  readonly #rewound: Rewound[] = [];
  #singleUses = 0;
  #isClosed = false;
  readonly #idleTimer = setInterval(() => this.#endIdle(), IDLE_TIMEOUT_MS / 2);

  constructor(launcher: Launcher) {
    this.#launcher = launcher;
    Deno.unrefTimer(this.#idleTimer);
  }

  get isForked(): boolean {
    return this.#launcher.forks;
  }

  /** Resolves once the process is ready, or has failed to start. */
  async addSpare(): Promise<void> {
    const spare = this.#start();
    this.#spares.push(spare);
    await spare.catch(() => this.#removeSpare(spare));
  }

  /** Returns a process that has run no script or, given a `domain`, none from another domain. */
  async take(signal: AbortSignal, domain?: string): Promise<Sandbox> {
    for (let at; (at = this.#rewound.findLastIndex((each) => each.domain === domain)) >= 0;) {
      const { sandbox, isReady } = this.#rewound.splice(at, 1)[0]!;
      if (await isReady && sandbox.alive) return sandbox;
    }

    const next = this.#spares.shift() ?? this.#start();
    if (domain === undefined) this.#singleUses++;
    // Otherwise the new process is started when the run ends, so as not to slow it down.
    if (domain === undefined && this.#spares.length === 0) this.#refill();

    try {
      const sandbox = await untilAborted(next, signal);
      return sandbox.alive ? sandbox : await this.take(signal, domain);
    } catch (error) {
      if (signal.aborted) this.#putBack(next);
      throw error;
    }
  }

  /** Ends a process after its run or, given the `domain` that it has served, keeps it if it can be rewound. */
  giveBack(sandbox: Sandbox, domain?: string): void {
    // Ending one process and forking another would take both cores from the host, which has the run to finish.
    if (domain === undefined) return void this.#track(nextTurn().then(() => this.#replace(sandbox)));

    const isReady = sandbox.waitUntilReady();
    isReady.then((isReady) => isReady ? undefined : sandbox[Symbol.asyncDispose]());
    this.#rewound.push({ sandbox, domain, since: Date.now(), isReady });
    const maxIdle = MAX_IDLE[this.#launcher.forks ? "forked" : "booted"];
    if (this.#rewound.length > maxIdle) this.#rewound.shift()!.sandbox[Symbol.asyncDispose]();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#idleTimer);

    await this.#launcher[Symbol.asyncDispose]();
    await Promise.all(this.#pending);
    await Promise.all(Array.from(this.live, (sandbox) => sandbox[Symbol.asyncDispose]()));
  }

  async #replace(sandbox: Sandbox): Promise<void> {
    this.#refill();
    await sandbox[Symbol.asyncDispose]();
  }

  /** Booting is too costly to do ahead for a program that has only one script to run. */
  #refill(): void {
    const wanted = this.#launcher.forks ? SPARES.forked : Math.min(SPARES.booted, this.#singleUses - 1);
    while (!this.#isClosed && this.#spares.length < wanted) this.addSpare();
  }

  /** The next run takes it even while it starts. Otherwise each cancelled run would leave one more process booting. */
  #putBack(spare: Promise<Sandbox>): void {
    this.#spares.unshift(spare);

    spare.then((sandbox) => {
      const isSurplus = this.#spares.length > SPARES[this.#launcher.forks ? "forked" : "booted"];
      if (isSurplus && this.#removeSpare(spare)) sandbox[Symbol.asyncDispose]();
    }, () => this.#removeSpare(spare));
  }

  /** Returns false if a run has taken it. */
  #removeSpare(spare: Promise<Sandbox>): boolean {
    const at = this.#spares.indexOf(spare);
    if (at >= 0) this.#spares.splice(at, 1);
    return at >= 0;
  }

  #start(): Promise<Sandbox> {
    const starting = this.#launcher.start().then((sandbox) => {
      this.live.add(sandbox);
      sandbox.ended.then(() => this.live.delete(sandbox));
      return sandbox;
    });

    this.#track(starting);
    return starting;
  }

  #track(work: Promise<unknown>): void {
    const settled: Promise<unknown> = work.catch(() => {}).then(() => this.#pending.delete(settled));
    this.#pending.add(settled);
  }

  #endIdle(): void {
    while (this.#rewound.length > 1 && Date.now() - this.#rewound[0]!.since > IDLE_TIMEOUT_MS) {
      this.#rewound.shift()!.sandbox[Symbol.asyncDispose]();
    }
  }
}
