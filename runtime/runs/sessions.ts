import type { Store } from "../journal/store/store.ts";
import { Locks } from "../lib/locks.ts";
import type { Language } from "../process/frames.ts";
import type { NpmState } from "../sandbox/npm/npm_imports.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { engineOf, type Sandboxes, type Tenant } from "../sandbox/sandboxes.ts";
import { QueueFullError } from "../sandbox/scheduler.ts";
import type { CodeExecutionConfig } from "./config.ts";

/** How long the store remembers a session, so that a later run can be told that it was lost. */
const REMEMBERED_MS = 30 * 24 * 3600 * 1000;

export interface SessionUse {
  name: string;
  language: Language;
  tenant: Tenant;
  workspace: string;
  /** Start with an empty interpreter. */
  reset: boolean;
  signal: AbortSignal;
  /** Called with the reason, if the session had variables and has lost them. */
  onLost(reason: string): void;
}

/** What a session keeps on the host's side. */
export interface SessionState {
  temporaryFolder?: string | null;
  temporaryPaths: readonly string[];
  npm?: NpmState;
}

type Work<Result> = (sandbox: Sandbox, state: SessionState) => Promise<Result>;

interface Kept {
  state: SessionState;
  workspace: string;
  /** Absent while the first run waits for a process. */
  sandbox?: Sandbox;
  /** Absent while a run is using it. */
  idleTimer?: ReturnType<typeof setTimeout>;
}

/**
 * Interpreters that are kept from run to run. A session's name is unique within a trust domain, workspace and engine.
 */
export class Sessions implements AsyncDisposable {
  readonly #sandboxes: Sandboxes;
  readonly #store: Store;
  readonly #config: CodeExecutionConfig;
  readonly #turns = new Locks();
  /** The least recently used comes first. */
  readonly #kept = new Map<string, Kept>();
  #pending = 0;

  constructor(sandboxes: Sandboxes, store: Store, config: CodeExecutionConfig) {
    this.#sandboxes = sandboxes;
    this.#store = store;
    this.#config = config;
  }

  /** Runs that wait for a session are not in the scheduler's queue, so they need a limit of their own. */
  checkRoom(): void {
    if (this.#pending < this.#config.max_session_kernels + this.#sandboxes.maxQueue) return;
    throw new QueueFullError("limit_exceeded", "Too many runs are waiting for their sessions. Try again shortly.");
  }

  /** Lends a session's interpreter to `work`, once the earlier runs of that session are done. */
  async use<Result>(use: SessionUse, work: Work<Result>): Promise<Result> {
    const key = JSON.stringify([use.tenant.domain?.(), use.workspace, engineOf(use.language), use.name]);

    this.#pending++;
    try {
      return await this.#turns.hold([key], use.signal, () => this.#useInTurn(key, use, work));
    } finally {
      this.#pending--;
    }
  }

  /** Ends the sessions of a workspace that is going away. */
  async endIn(workspace: string): Promise<void> {
    await Promise.all(
      this.#kept.entries().flatMap(([key, kept]) => kept.workspace === workspace ? [this.#drop(key)] : []),
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(Array.from(this.#kept.keys(), (key) => this.#drop(key)));
  }

  async #useInTurn<Result>(key: string, use: SessionUse, work: Work<Result>): Promise<Result> {
    if (use.reset || this.#kept.get(key)?.sandbox?.alive === false) this.#drop(key, "its process died");

    const kept = this.#kept.get(key) ?? await this.#store.whenUnlocked(() => this.#open(key, use), use.signal);
    clearTimeout(kept.idleTimer);
    kept.idleTimer = undefined;
    this.#kept.delete(key);
    this.#kept.set(key, kept);

    try {
      const { language, tenant, signal } = use;
      return await this.#sandboxes.useKept(language, tenant, signal, kept, (sandbox) => work(sandbox, kept.state));
    } finally {
      if (await kept.sandbox?.waitUntilReady()) this.#rest(key, kept);
      else await this.#drop(key, "its last run was stopped by a limit, an interruption or a crash");
    }
  }

  #open(key: string, { workspace, reset, onLost }: SessionUse): Kept {
    const { max_session_kernels: limit } = this.#config;

    const [oldest] = this.#kept.entries().find(([, kept]) => kept.idleTimer !== undefined) ?? [];

    if (this.#kept.size >= limit) {
      if (oldest === undefined) {
        throw new QueueFullError(
          "limit_exceeded",
          `All ${limit} sessions are busy. Try again, or raise code_execution.max_session_kernels.`,
        );
      }
      this.#drop(oldest, `more than ${limit} sessions were in use (code_execution.max_session_kernels)`);
    } else if (oldest !== undefined && !this.#sandboxes.hasMemory) {
      this.#drop(oldest, "a new session needed its memory (sandbox.total_memory_mb)");
    }

    const { fate } = this.#store.transaction(() => {
      const earlier = this.#store.sql("SELECT fate FROM sessions WHERE key = ?").get(key) ?? {};

      this.#store.sql("DELETE FROM sessions WHERE opened_at < ?").run(Date.now() - REMEMBERED_MS);
      this.#store.sql("INSERT OR REPLACE INTO sessions VALUES (?, ?, 'another Talaria process had it')")
        .run(key, Date.now());
      return earlier;
    });
    if (fate && !reset) onLost(String(fate));

    const kept = { workspace, state: { temporaryPaths: [] } };
    this.#kept.set(key, kept);
    return kept;
  }

  #rest(key: string, kept: Kept): void {
    const { kernel_idle_timeout: seconds } = this.#config;

    kept.idleTimer = setTimeout(
      () => this.#drop(key, `it was idle for ${seconds} s (code_execution.kernel_idle_timeout)`),
      seconds * 1000,
    );
    Deno.unrefTimer(kept.idleTimer);
  }

  async #drop(key: string, fate?: string): Promise<void> {
    const kept = this.#kept.get(key);
    this.#kept.delete(key);
    clearTimeout(kept?.idleTimer);

    // If this write fails, the next run is still told that the session was lost, with a vaguer reason.
    const record = () => this.#store.sql("UPDATE sessions SET fate = ? WHERE key = ?").run(fate!, key);
    await Promise.all([fate && this.#store.write(record).catch(() => {}), kept?.sandbox?.[Symbol.asyncDispose]()]);
  }
}
