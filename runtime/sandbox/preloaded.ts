import type { ReadySandboxes } from "./ready_sandboxes.ts";

/** Each has a template, which takes as much memory as the usual one. */
const MAX_IDLE = 3;
const IDLE_TIMEOUT_MS = 10 * 60_000;

/** Python modules that a process imports before it gets a script. */
export interface Preload {
  modules: string[];
  /** The same for the same wheels. */
  key: string;
  /** Returns the paths of the wheels' archives, once they are intact. */
  archives(signal: AbortSignal): Promise<string[]>;
}

interface Entry {
  ready: ReadySandboxes;
  users: number;
  idleTimer?: ReturnType<typeof setTimeout>;
}

/** The processes that have modules preloaded, kept for as long as scripts use them. */
export class PreloadedSandboxes implements AsyncDisposable {
  readonly #create: (preload: Preload) => ReadySandboxes;
  /** The least recently used comes first. */
  readonly #entries = new Map<string, Entry>();
  readonly #ending = new Set<Promise<unknown>>();

  constructor(create: (preload: Preload) => ReadySandboxes) {
    this.#create = create;
  }

  get all(): ReadySandboxes[] {
    return Array.from(this.#entries.values(), ({ ready }) => ready);
  }

  /** The processes are kept at least until the result is disposed of. */
  lease(preload: Preload): { ready: ReadySandboxes } & Disposable {
    const { key } = preload;
    const entry = this.#entries.get(key) ?? { ready: this.#create(preload), users: 0 };

    clearTimeout(entry.idleTimer);
    entry.users++;
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    return { ready: entry.ready, [Symbol.dispose]: () => this.#release(key, entry) };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const key of this.#entries.keys()) this.#end(key);
    await Promise.all(this.#ending);
  }

  #release(key: string, entry: Entry): void {
    if (--entry.users > 0 || !this.#entries.has(key)) return;

    entry.idleTimer = setTimeout(() => this.#end(key), IDLE_TIMEOUT_MS);
    Deno.unrefTimer(entry.idleTimer);

    const idle = Array.from(this.#entries).filter(([, { users }]) => users === 0);
    for (const [oldKey] of idle.slice(0, -MAX_IDLE)) this.#end(oldKey);
  }

  #end(key: string): void {
    const { ready, idleTimer } = this.#entries.get(key)!;
    clearTimeout(idleTimer);
    this.#entries.delete(key);

    const ending: Promise<unknown> = ready[Symbol.asyncDispose]().finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }
}
