import type { Store } from "../journal/store/store.ts";
import { ToolError } from "../lib/errors.ts";
import { Locks } from "../lib/locks.ts";
import { Tally } from "../lib/tally.ts";
import type { Language } from "../process/frames.ts";
import type { NpmState } from "../sandbox/npm/npm_imports.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { engineOf, type KeptSession, type Sandboxes, type Tenant } from "../sandbox/sandboxes.ts";
import { QueueFullError } from "../sandbox/scheduler.ts";
import type { CodeExecutionConfig } from "./config.ts";
import type { KeptInterpreter } from "./native/native_engine.ts";
import { sessionToEvict } from "./session_eviction.ts";
import { recordFate, recordOpening } from "./session_fates.ts";

/** A server allows few channels on one connection, and commands need some of them. */
const MAX_SESSIONS_PER_CONNECTION = 4;

export interface SessionName {
  name: string;
  language: Language;
  tenant: Tenant;
  workspace: string;
}

export interface SessionUse extends SessionName {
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
  /** The requirements of the Python packages that its runs have installed. */
  packages?: readonly string[];
}

type Work<Result> = (sandbox: Sandbox, state: SessionState) => Promise<Result>;

/** A session, as a run on the native engine gets it. */
export interface NativeSession {
  state: SessionState;
  /** Present if the session is on that engine already. */
  interpreter?: KeptInterpreter;
  /** Present if it is in the sandbox so far. Lends that interpreter to `work`. */
  inSandbox?<Result>(work: Work<Result>): Promise<Result>;
  /** Makes this the session's interpreter, and ends the one in the sandbox. */
  keep(interpreter: KeptInterpreter): void;
}

interface NativeUse extends SessionUse {
  /** The address of the connection on which the interpreter would take up a channel. */
  connection?: string;
  isManaged: boolean;
}

interface Kept extends KeptSession {
  state: SessionState;
  owner: string;
  workspace: string;
  /** Absent while the first run waits for a process. */
  sandbox?: Sandbox;
  /** Takes the place of `sandbox`. */
  native?: KeptInterpreter;
  connection?: string;
  isManaged?: boolean;
  /** Absent while a run is using it. */
  idleTimer?: ReturnType<typeof setTimeout>;
}

/**
 * Interpreters that are kept from run to run. A session's name is unique within a trust domain, workspace and language.
 * A Python session is in the sandbox until a run moves it to the native engine, where it then stays.
 */
export class Sessions implements AsyncDisposable {
  readonly #sandboxes: Sandboxes;
  readonly #store: Store;
  readonly #config: CodeExecutionConfig;
  readonly #turns = new Locks();
  /** The least recently used comes first. */
  readonly #kept = new Map<string, Kept>();
  /** How many runs of each owner use a session, or wait for one. */
  readonly #pending = new Tally();

  constructor(sandboxes: Sandboxes, store: Store, config: CodeExecutionConfig) {
    this.#sandboxes = sandboxes;
    this.#store = store;
    this.#config = config;
  }

  /** Runs that wait for a session are not in the scheduler's queue, so they need a limit of their own. */
  checkRoom(owner: string): void {
    if (this.#pending.of(owner) < this.#config.max_session_kernels + this.#sandboxes.maxQueue) return;
    throw new QueueFullError("limit_exceeded", "Too many runs are waiting for their sessions. Try again shortly.");
  }

  /** Runs `work` once the earlier runs of a session are done. The four methods below are for such a turn. */
  async inTurn<Result>(session: SessionName, signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    using _pending = this.#pending.add(session.tenant.owner);
    return await this.#turns.hold([keyOf(session)], signal, work);
  }

  /** Returns `undefined` unless the session has a live interpreter. */
  stateOf(session: SessionName): SessionState | undefined {
    const { native, sandbox, state } = this.#kept.get(keyOf(session)) ?? {};
    return (native ?? sandbox)?.alive ? state : undefined;
  }

  /** Returns `undefined` unless the session is on the native engine. */
  nativeEnvironmentOf(session: SessionName): { isManaged: boolean } | undefined {
    const { native, isManaged = false } = this.#kept.get(keyOf(session)) ?? {};
    return native?.alive ? { isManaged } : undefined;
  }

  /** Lends a session's sandbox to `work`. */
  async use<Result>(use: SessionUse, work: Work<Result>): Promise<Result> {
    if (!use.reset && this.nativeEnvironmentOf(use)) throw isOnNativeEngine(use.name);
    return await this.#lend(use, (kept) => this.#inSandbox(kept, use, work));
  }

  useNative<Result>(use: NativeUse, work: (session: NativeSession) => Promise<Result>): Promise<Result> {
    return this.#lend(use, (kept) => this.#asNative(kept, use, work));
  }

  hasAnyIn(workspace: string): boolean {
    return this.#kept.values().some((kept) => kept.workspace === workspace);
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

  async #lend<Result>(use: SessionUse, work: (kept: Kept) => Promise<Result>): Promise<Result> {
    const key = keyOf(use);
    const { native, sandbox } = this.#kept.get(key) ?? {};
    if (use.reset || (native ?? sandbox)?.alive === false) {
      const dropping = this.#drop(key, "its process died");
      // It may hold locks and ports, which the next script must find free.
      if (native) await dropping;
    }

    const kept = this.#kept.get(key) ?? await this.#store.whenUnlocked(() => this.#open(key, use), use.signal);
    clearTimeout(kept.idleTimer);
    kept.idleTimer = undefined;
    this.#kept.delete(key);
    this.#kept.set(key, kept);

    try {
      return await work(kept);
    } finally {
      if (kept.native?.alive ?? await kept.sandbox?.waitUntilReady()) this.#rest(key, kept);
      else if (!kept.native && !kept.sandbox) await this.#drop(key, "");
      else await this.#drop(key, "its last run was stopped by a limit, an interruption or a crash");
    }
  }

  #inSandbox<Result>(kept: Kept, { language, tenant, signal }: SessionUse, work: Work<Result>): Promise<Result> {
    return this.#sandboxes.useKept(language, tenant, signal, kept, (sandbox) => work(sandbox, kept.state));
  }

  async #asNative<Result>(kept: Kept, use: NativeUse, work: (session: NativeSession) => Promise<Result>) {
    const { connection, isManaged } = use;
    const ending: Promise<void>[] = [];

    const sharing = [...this.#kept].filter(([, other]) => connection !== undefined && other.connection === connection);
    const [oldest] = sharing.find(([, other]) => other.idleTimer !== undefined) ?? [];
    if (!kept.native && oldest !== undefined && sharing.length >= MAX_SESSIONS_PER_CONNECTION) {
      await this.#drop(oldest, `more than ${MAX_SESSIONS_PER_CONNECTION} native sessions shared one connection`);
    }

    try {
      return await work({
        state: kept.state,
        interpreter: kept.native,
        inSandbox: kept.sandbox && ((work) => this.#inSandbox(kept, use, work)),
        keep(native) {
          if (kept.sandbox) ending.push(kept.sandbox[Symbol.asyncDispose]());
          Object.assign(kept, { native, connection, isManaged, sandbox: undefined });
        },
      });
    } finally {
      await Promise.all(ending);
    }
  }

  #open(key: string, { tenant: { owner }, workspace, reset, onLost }: SessionUse): Kept {
    const hasReplaced = this.#keepWithinCount(owner) || this.#freeMemory(owner);
    const fate = recordOpening(this.#store, key);
    if (fate && !reset) onLost(fate);

    // Sessions that are opened together find none idle yet, so each looks again when its turn comes.
    const makeRoom = () => {
      if (!hasReplaced) this.#freeMemory(owner);
      this.#keepWithinSystemLimits(owner);
    };
    const kept = { owner, workspace, state: { temporaryPaths: [] }, makeRoom };
    this.#kept.set(key, kept);
    return kept;
  }

  /** Returns whether it ended a session. An owner can always have one, so that no owner can shut another out. */
  #keepWithinCount(owner: string): boolean {
    const { max_session_kernels: limit } = this.#config;
    const fate = `more than ${limit} sessions were in use (code_execution.max_session_kernels)`;

    let hasEvicted = false;
    while (this.#kept.size >= limit && this.#evict(owner, fate, () => 1)) hasEvicted = true;
    if (hasEvicted || this.#kept.size < limit) return hasEvicted;
    if (!this.#kept.values().some((kept) => kept.owner === owner)) return false;

    throw new QueueFullError(
      "limit_exceeded",
      `All your sessions are busy, and there is room for only ${limit}. Try again, or raise ` +
        "code_execution.max_session_kernels.",
    );
  }

  /** Ends an idle session if the memory is in use. Returns whether it did. */
  #freeMemory(owner: string): boolean {
    const bytesOf = ({ native, sandbox }: Kept) => native?.localBytes ?? sandbox?.ownBytes ?? 0;
    const fate = "a new session needed its memory (sandbox.total_memory_mb)";
    return this.#sandboxes.freeBytes <= this.#nativeBytes() && this.#evict(owner, fate, bytesOf);
  }

  #keepWithinSystemLimits(owner: string): void {
    for (let limit; (limit = this.#sandboxes.limitReachedBySessions) !== undefined;) {
      if (!this.#evict(owner, `a new session needed its place within ${limit}`, (kept) => kept.sandbox ? 1 : 0)) return;
    }
  }

  /** Ends an idle session for the sake of a new one of `owner`. Returns false if none may be ended. */
  #evict(owner: string, fate: string, amountOf: (kept: Kept) => number): boolean {
    const holdings = Array.from(this.#kept, ([key, kept]) => {
      return { key, owner: kept.owner, amount: amountOf(kept), isIdle: kept.idleTimer !== undefined };
    });

    const key = sessionToEvict(holdings, owner);
    if (key !== undefined) this.#drop(key, fate);
    return key !== undefined;
  }

  #nativeBytes(): number {
    return this.#kept.values().reduce((sum, { native }) => sum + (native?.localBytes ?? 0), 0);
  }

  #rest(key: string, kept: Kept): void {
    const { kernel_idle_timeout: seconds } = this.#config;

    kept.idleTimer = setTimeout(
      () => this.#drop(key, `it was idle for ${seconds} s (code_execution.kernel_idle_timeout)`),
      seconds * 1000,
    );
    Deno.unrefTimer(kept.idleTimer);
  }

  /** An empty `fate` says that the session had nothing to lose. */
  async #drop(key: string, fate?: string): Promise<void> {
    const kept = this.#kept.get(key);
    this.#kept.delete(key);
    clearTimeout(kept?.idleTimer);

    const recording = fate !== undefined && recordFate(this.#store, key, fate);
    await Promise.all([recording, (kept?.native ?? kept?.sandbox)?.[Symbol.asyncDispose]()]);
  }
}

function keyOf({ tenant, workspace, language, name }: SessionName): string {
  return JSON.stringify([tenant.domain?.(), workspace, engineOf(language), name]);
}

function isOnNativeEngine(name: string): ToolError {
  return new ToolError(
    "invalid_arguments",
    `engine: The session ${JSON.stringify(name)} is on the native engine, and its variables cannot move back to the ` +
      "sandbox. Leave engine out, use another session, or empty this one with reset.",
  );
}
