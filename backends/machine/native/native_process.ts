import { untilAborted } from "../../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { escapePath } from "../../../runtime/lib/escaped_bytes.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { type Frame, Kind } from "../../../runtime/process/frames.ts";
import type { KeptInterpreter, NativeJob, NativeRun } from "../../../runtime/runs/native/native_engine.ts";
import { RunChannel, type ScriptOutcome } from "../../../runtime/sandbox/run_channel.ts";
import type { FramedShell } from "./framed_shell.ts";
import { PRELUDE_INPUT } from "./prelude.ts";

/** The frames that only this engine has. Its `ready` frame comes before `done`, and its id is its memory in MB. */
const NativeKind = {
  /** To the interpreter: a part of the pickles of a session that is moving to it. */
  variables: 100,
  /** Asks for a reply once the host is ready for a change to a file. `talaria_native/changes.py` has the payload. */
  change: 101,
} as const;

/** One from the relay, and one from the script. */
const MAX_CHANGES_AT_ONCE = 2;
const MAX_CHANGE_BYTES = 16 * 1024;

/** An interpreter and its relay, over the streams of one command. It runs one job, or those of one session. */
export class NativeProcess implements KeptInterpreter {
  localBytes = 0;

  readonly #shell: FramedShell;
  #state: "new" | "running" | "idle" | "over" = "new";
  #onEnded?: (ending: Promise<{ status: number; diagnostics: string }>) => void;
  #disposing?: Promise<void>;
  /** A thread may have begun a change just as its run ended. It waits for the next run. */
  readonly #lateChanges: Frame[] = [];

  constructor(shell: FramedShell) {
    this.#shell = shell;

    shell.ended.catch(() => {}).then(() => {
      const wasIdle = this.#state === "idle";
      this.#state = "over";
      if (wasIdle) this[Symbol.asyncDispose]();
      else this.#onEnded?.(shell.ended);
    });
  }

  get alive(): boolean {
    return this.#state === "idle";
  }

  /** Unless the interpreter is `alive` afterwards, the caller must dispose of it. */
  async run(job: NativeJob, run: NativeRun): Promise<ScriptOutcome> {
    const { host, scope, signal, session, onActivity } = run;
    const { promise, resolve, reject } = Promise.withResolvers<ScriptOutcome>();
    const shell = this.#shell;

    if (this.#state === "over") throw new ToolError("failed", "The session's process has died. Run the script again.");
    const isNew = this.#state === "new";
    this.#state = "running";

    let hasStarted = !isNew;
    let isKept = false;
    let isOver = false;

    const changes = new ChangeQueue(shell, run);
    const channel = new RunChannel(shell, job, host, (outcome) => {
      if (isKept && hasStarted && session) this.#rest();
      resolve(outcome);
    });

    shell.onFrame = (frame) => {
      // While a script is being stopped, its output is still accepted, but its calls are not.
      if (isOver && frame.kind !== Kind.stdout && frame.kind !== Kind.stderr) return;

      if (frame.kind === Kind.started) {
        if (!hasStarted) session?.keep(this);
        hasStarted = true;
      } else if (frame.kind === Kind.ready) {
        isKept = true;
        this.localBytes = scope.machine.remote ? 0 : frame.id * MIB;
      } else if (frame.kind === Kind.activity) onActivity(frame.id === 1);
      else if (frame.kind === NativeKind.change) changes.add(frame);
      else channel.receive(frame);
    };

    this.#onEnded = (ending) =>
      ending.then(({ status, diagnostics }) => {
        const how = diagnostics || `It exited with status ${status}.`;
        reject(
          hasStarted ? new ToolError("failed", `Python ended before the script did. ${how}`) : cannotStart(run, how),
        );
      }, reject);

    if (!signal.aborted) this.#send(job, run, isNew);
    for (const frame of this.#lateChanges.splice(0)) changes.add(frame);

    try {
      return await untilAborted(promise, signal);
    } catch (error) {
      this.#state = "over";
      throw error;
    } finally {
      isOver = true;
      this.#onEnded = undefined;
      channel.close();
      await changes.settled;
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#state = "over";
    return this.#disposing ??= this.#shell[Symbol.asyncDispose]();
  }

  #send(job: NativeJob, { session }: NativeRun, isNew: boolean): void {
    const shell = this.#shell;

    if (isNew) shell.write(PRELUDE_INPUT);
    else shell.setIdle(false);

    for (const pickle of session?.moved?.pickles ?? []) shell.send(NativeKind.variables, 0, pickle);
    shell.send(Kind.start, 0, JSON.stringify({ ...job, moved: session?.moved?.manifest }));
  }

  #rest(): void {
    this.#state = "idle";
    this.#shell.setIdle(true);

    this.#shell.onFrame = (frame) => {
      if (frame.kind === Kind.done) this[Symbol.asyncDispose]();
      else if (frame.kind === NativeKind.change && this.#lateChanges.length < MAX_CHANGES_AT_ONCE) {
        this.#lateChanges.push(frame);
      }
    };
  }
}

/** Answers a run's `change` frames, in order. */
class ChangeQueue {
  settled: Promise<void> = Promise.resolve();

  readonly #shell: FramedShell;
  readonly #run: NativeRun;
  readonly #refusals = new Set<string>();
  #size = 0;

  constructor(shell: FramedShell, run: NativeRun) {
    this.#shell = shell;
    this.#run = run;
  }

  add({ id, payload }: Frame): void {
    if (++this.#size > MAX_CHANGES_AT_ONCE) throw new Error("too many changes at once");

    const change = readChange(payload);
    this.settled = this.settled.then(async () => {
      const refusal = await Promise.try(() => change && this.#run.onChange(change)).then(() => undefined, messageOf);
      this.#size--;

      if (refusal !== undefined) this.#report(refusal);
      this.#shell.send(refusal === undefined ? Kind.reply : Kind.failure, id, refusal ?? "");
    });
  }

  /** The script gets only an error number. */
  #report(refusal: string): void {
    const { host, signal } = this.#run;
    if (signal.aborted || this.#refusals.has(refusal)) return;

    this.#refusals.add(refusal);
    host.printNote(`A file operation was refused. ${refusal}`);
  }
}

/** Returns `undefined` for a path too long to exist, as the call then fails by itself. */
function readChange(payload: Uint8Array): Parameters<NativeRun["onChange"]>[0] | undefined {
  if (payload.length > MAX_CHANGE_BYTES) return undefined;
  const [action, path = "", to] = escapePath(payload).split("\0");

  if (action === "command") return { action };
  if (action === "rename") return { action, path, to };
  if (action === "write" || action === "update" || action === "created" || action === "replaced") {
    return { action, path };
  }
  throw new Error("an unknown kind of change");
}

function cannotStart({ python, scope }: NativeRun, how: string): ToolError {
  const hidden = scope.machine.isolation
    ? " This run sees few folders, so one that is not on PATH must be in approval.allow_paths.read."
    : "";

  return new ToolError(
    "unavailable",
    `The native engine needs Python 3.9 or later on the ${scope.machine.backend} backend, and ${python} did not ` +
      `start there. Install it, set code_execution.native_python, or use the wasm engine.${hidden}\n${how}`,
  );
}
