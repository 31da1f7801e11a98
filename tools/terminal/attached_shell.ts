import type { Shell } from "../../backends/machine/shell/terminal_backend.ts";
import { settlesWithin } from "../../runtime/lib/async.ts";
import type { Scope } from "../../runtime/tool/scope.ts";

/**
 * How long to keep reading after bash has exited, if a background job keeps the pipes open. Several short waits are
 * used so that reads still get a turn when the host is too busy for timers to be accurate.
 */
const DRAIN_WAITS = 5;
const DRAIN_WAIT_MS = 10;

/** How long a remote machine gets to report that a command has left nothing running. */
const JOB_CHECK_MS = 500;

export interface Sinks {
  stdout(bytes: Uint8Array): void;
  stderr(bytes: Uint8Array): void;
}

/** Sends a shell its input, and passes its output to sinks. */
export class AttachedShell {
  /** Resolves when no process and no pipe is left. */
  readonly over: Promise<unknown>;
  /** Settles when all the output has been read. */
  readonly closed: Promise<unknown>;

  readonly #shell: Shell;
  readonly #stdout: ReadableStreamDefaultReader<Uint8Array>;
  readonly #stderr: ReadableStreamDefaultReader<Uint8Array>;
  #sinks: Sinks | undefined;

  constructor(shell: Shell, input: Uint8Array, sinks: Sinks) {
    this.#shell = shell;
    this.#sinks = sinks;
    this.#stdout = shell.stdout.getReader();
    this.#stderr = shell.stderr.getReader();

    // A command need not read its input.
    const stdin = shell.stdin.getWriter();
    stdin.write(input).catch(() => {});
    stdin.close().catch(() => {});

    this.closed = Promise.all([this.#read(this.#stdout, "stdout"), this.#read(this.#stderr, "stderr")]);
    this.over = Promise.allSettled([this.closed.finally(() => shell.gone())]);
  }

  /** The exit status, once the sinks have all the output. Later output is discarded, so that jobs get no SIGPIPE. */
  async finish(): Promise<number> {
    try {
      const status = await this.#shell.exited;

      for (let waits = 0; waits < DRAIN_WAITS; waits++) {
        if (await settlesWithin(this.closed, DRAIN_WAIT_MS)) break;
      }
      return status;
    } finally {
      this.#sinks = undefined;
    }
  }

  /** Whether a job that its command started is still running. */
  async hasJobs(): Promise<boolean> {
    return this.#shell.hasJobs?.() ?? !await settlesWithin(this.over, JOB_CHECK_MS);
  }

  /** Kills all the processes and closes the pipes, which an escaped process might otherwise hold open for ever. */
  async destroy(): Promise<void> {
    await this.#shell.kill();
    await Promise.allSettled([this.#stdout.cancel(), this.#stderr.cancel()]);
  }

  async #read(reader: ReadableStreamDefaultReader<Uint8Array>, sink: keyof Sinks): Promise<void> {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      this.#sinks?.[sink](chunk.value);
    }
  }
}

/** The shells of one scope that still have a process or a pipe. They end with the scope. */
export class LiveShells implements AsyncDisposable {
  readonly #shells = new Set<AttachedShell>();

  static of(scope: Scope): LiveShells {
    return scope.resource(LiveShells, () => new LiveShells());
  }

  get isEmpty(): boolean {
    return this.#shells.size === 0;
  }

  /** Resolves once those that it has now are over. */
  get over(): Promise<unknown> {
    return Promise.all(Array.from(this.#shells, (shell) => shell.over));
  }

  add(shell: AttachedShell): void {
    this.#shells.add(shell);
    shell.over.then(() => this.#shells.delete(shell));
  }

  async closingNote(): Promise<string | undefined> {
    if (!(await Promise.all(Array.from(this.#shells, (shell) => shell.hasJobs()))).includes(true)) return undefined;

    return "A job that a command left running was killed when the run ended. Wait for it, or start it with the process " +
      "tool outside a script, where it outlives the run.";
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(Array.from(this.#shells, (shell) => shell.destroy()));
  }
}
