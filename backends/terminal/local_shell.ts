import { killGroup } from "../../runtime/reaper.ts";
import type { Shell } from "./terminal_backend.ts";

/** How often to look in on a group that outlived its bash. Once it is empty, its number may go to a stranger. */
const WATCH_INTERVAL_MS = 500;

/** A bash that leads a session and a process group of its own. */
export class LocalShell implements Shell {
  readonly stdin: WritableStream<Uint8Array>;
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;
  readonly exited: Promise<number>;
  readonly gone: Promise<void>;

  readonly #pid: number;
  readonly #release: () => void;
  #released = false;
  #watch?: ReturnType<typeof setTimeout>;

  /** Disposes of `guard` when the group is gone. */
  constructor(process: Deno.ChildProcess, guard: Disposable) {
    const gone = Promise.withResolvers<void>();

    this.stdin = process.stdin;
    this.stdout = process.stdout;
    this.stderr = process.stderr;
    this.gone = gone.promise;
    this.#pid = process.pid;

    this.#release = () => {
      this.#released = true;
      clearTimeout(this.#watch);
      guard[Symbol.dispose]();
      gone.resolve();
    };

    this.exited = process.status.then(({ code }) => {
      this.#releaseOnceEmpty();
      return code;
    });
  }

  async kill(): Promise<void> {
    if (this.#released) return;

    killGroup(this.#pid);
    for (const group of groupsInSession(this.#pid)) killGroup(group);

    this.#release();
    await this.exited;
  }

  #releaseOnceEmpty(): void {
    if (this.#released) return;

    if (groupExists(this.#pid)) this.#watch = setTimeout(() => this.#releaseOnceEmpty(), WATCH_INTERVAL_MS);
    else this.#release();
  }
}

function groupExists(group: number): boolean {
  try {
    Deno.kill(-group, 0);
    return true;
  } catch {
    return false;
  }
}

/** `timeout` and `set -m` move processes to groups of their own. Only Linux has a table in which to find them. */
function groupsInSession(session: number): Set<number> {
  const groups = new Set<number>();

  for (const pid of listProcesses()) {
    try {
      const stat = Deno.readTextFileSync(`/proc/${pid}/stat`);
      const [_state, _parent, group, itsSession] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      if (Number(itsSession) === session) groups.add(Number(group));
    } catch {
      // It ended after it was listed.
    }
  }
  return groups;
}

function listProcesses(): string[] {
  try {
    return Array.from(Deno.readDirSync("/proc"), (entry) => entry.name).filter((name) => /^\d+$/.test(name));
  } catch {
    return [];
  }
}
