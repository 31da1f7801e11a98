import { killGroup, setKeepsHostAlive } from "../../../runtime/process/reaper.ts";
import type { Shell } from "../shell/terminal_backend.ts";

/** How often to poll a process group that outlived its bash. Once the group is empty, its id may be reused. */
const WATCH_INTERVAL_MS = 500;

/** A child of the host, or of a spawner. */
export interface BashProcess extends Pick<Deno.ChildProcess, "pid" | "status"> {
  readonly stdin: WritableStream<Uint8Array>;
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;
  /** The id of the spawner that relays its streams and its status. */
  readonly relayPid?: number;
  setIdle?(isIdle: boolean): void;
}

/** A bash that leads a session and a process group of its own. */
export class LocalShell implements Shell {
  readonly stdin: WritableStream<Uint8Array>;
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;
  readonly exited: Promise<number>;
  signalled = false;

  readonly #process: BashProcess;
  readonly #pid: number;
  readonly #relayPid?: number;
  readonly #guard: Disposable;
  readonly #gone = Promise.withResolvers<void>();
  #state: "running" | "exited" | "gone" = "running";
  #watch?: ReturnType<typeof setInterval>;

  /** Disposes of `guard` when the group is gone. */
  constructor(process: BashProcess, guard: Disposable) {
    this.stdin = process.stdin;
    this.stdout = process.stdout;
    this.stderr = process.stderr;
    this.#process = process;
    this.#pid = process.pid;
    this.#relayPid = process.relayPid;
    this.#guard = guard;

    this.exited = process.status.then(({ code, signal }) => {
      this.signalled = signal !== null;
      if (this.#state === "running") this.#watchSurvivors();
      return code;
    });
  }

  get isOver(): boolean {
    return this.#state !== "running";
  }

  /** Kills a shell that is still waiting for its input, and closes its pipes. */
  async discard(): Promise<void> {
    await this.kill();
    await Promise.allSettled([this.stdin.close(), this.stdout.cancel(), this.stderr.cancel()]);
  }

  setIdle(isIdle: boolean): void {
    if (this.#process instanceof Deno.ChildProcess) setKeepsHostAlive(this.#process, !isIdle);
    else this.#process.setIdle?.(isIdle);
  }

  hasJobs(): boolean {
    return this.#state !== "gone" && (sendSignal(0, -this.#pid) || groupsInSession(this.#pid).size > 0);
  }

  async gone(): Promise<void> {
    await this.exited;

    // A job in another group would still hold an output open, so there is no need to search the session.
    if (!sendSignal(0, -this.#pid)) this.#release();
    await this.#gone.promise;
  }

  async kill(): Promise<void> {
    if (this.#state === "gone") return;
    if (this.#state === "running") this.setIdle(false);

    // A shell that has only just started may not lead its group yet.
    if (this.#state === "running") sendSignal("SIGKILL", this.#pid);
    killGroup(this.#pid);
    for (const group of groupsInSession(this.#pid)) killGroup(group);

    // A command can stop its spawner, which would then never report the status.
    if (this.#relayPid && this.#state === "running") sendSignal("SIGCONT", this.#relayPid);

    this.#release();
    await this.exited;
  }

  #watchSurvivors(): void {
    this.#state = "exited";
    this.#watch = setInterval(() => {
      if (!this.hasJobs()) this.#release();
    }, WATCH_INTERVAL_MS);
  }

  #release(): void {
    if (this.#state === "gone") return;

    this.#state = "gone";
    clearInterval(this.#watch);
    this.#guard[Symbol.dispose]();
    this.#gone.resolve();
  }
}

/** Returns whether the process (or the group, if `pid` is negative) exists. Signal 0 only checks that. */
function sendSignal(signal: Deno.Signal | 0, pid: number): boolean {
  try {
    Deno.kill(pid, signal);
    return true;
  } catch {
    return false;
  }
}

/** `timeout` and `set -m` move processes to their own groups. They can be found only on Linux, through /proc. */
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
