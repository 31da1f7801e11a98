import { ToolError } from "../../../../runtime/lib/errors.ts";
import type { FramedChild } from "../../../../runtime/process/framed_child.ts";
import { type Frame, textOf } from "../../../../runtime/process/frames.ts";
import { killGroup } from "../../../../runtime/process/reaper.ts";
import type { BashProcess } from "../local_shell.ts";
import { Message, type Setup, WINDOW_BYTES } from "./protocol.ts";

const MAX_INPUT_FRAME_BYTES = 1024 * 1024;

type Send = (kind: number, payload?: string | Uint8Array) => void;

/** The host's side of one spawner process, which starts shells inside one sandbox. */
export class Spawner implements AsyncDisposable {
  /** The protections that the kernel lacks. */
  lacks: string[] = [];
  /** Whether it has ended without having been retired, or while it had a shell. */
  wasKilled = false;
  /** Called whenever it may have got its first shell, or lost its last. */
  onUseChange?: (isUnused: boolean) => void;

  readonly #child: FramedChild;
  readonly #shells = new Map<number, RelayedProcess>();
  #lastId = 0;
  #isRetired = false;
  #idleMs?: number;
  #idleTimer?: ReturnType<typeof setTimeout>;

  private constructor(child: FramedChild) {
    this.#child = child;
    child.ended.then(() => {
      clearTimeout(this.#idleTimer);
      this.wasKilled = !this.#isRetired || this.#shells.size > 0;
      this.#shells.forEach((shell) => shell.abandon());
    });
  }

  /** Rejects with the reason if the process cannot confine itself. */
  static async start(child: FramedChild, setup: Setup): Promise<Spawner> {
    const spawner = new Spawner(child);
    const ready = Promise.withResolvers<Frame>();

    child.onFrame = ready.resolve;
    child.ended.then((how) => ready.reject(new Error(how.split("\n").at(-1))));
    child.send(Message.setup, 0, JSON.stringify(setup));

    spawner.lacks = JSON.parse(textOf(await ready.promise));
    child.onFrame = (frame) => spawner.#receive(frame);
    child.setIdle(true);
    return spawner;
  }

  get pid(): number {
    return this.#child.pid;
  }

  get isAlive(): boolean {
    return !this.#child.stopped;
  }

  /** Resolves once the process has ended. */
  get ended(): Promise<unknown> {
    return this.#child.ended;
  }

  async spawn(script: string, { isOuter = false } = {}): Promise<BashProcess> {
    if (!this.isAlive) throw spawnerEnded();

    const id = ++this.#lastId;
    const shell = new RelayedProcess(
      this.#child.pid,
      (kind, payload = "") => this.#child.send(kind, id, payload),
      () => this.#forget(id),
      () => this.#updateIdle(),
    );

    this.#shells.set(id, shell);
    this.#updateIdle();
    this.#child.send(isOuter ? Message.spawnOuter : Message.spawn, id, script);

    await shell.started;
    return shell;
  }

  /** Ends it once its shells, and whatever holds their outputs, have ended. */
  retire(): void {
    this.#isRetired = true;
    if (this.#shells.size === 0) this.#child.kill();
  }

  /** Ends it unless a daemon is still in its sandbox, which the commands of the next one could not see or signal. */
  retireIfAlone(): void {
    if (this.isAlive) this.#child.send(Message.alone, this.#lastId, "");
  }

  /** Ends it once it has had no shell for this long. */
  retireWhenIdle(milliseconds: number): void {
    this.#idleMs = milliseconds;
    this.#updateIdle();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#child[Symbol.asyncDispose]();
  }

  #receive(frame: Frame): void {
    if (frame.kind !== Message.alone) this.#shells.get(frame.id)?.receive(frame);
    else if (frame.id === this.#lastId) this.retire();
  }

  #forget(id: number): void {
    this.#shells.delete(id);

    if (this.#isRetired && this.#shells.size === 0) this.#child.kill();
    else this.#updateIdle();
  }

  #updateIdle(): void {
    this.#child.setIdle(this.#shells.values().every(({ isIdle }) => isIdle));
    this.onUseChange?.(this.#shells.size === 0 && this.isAlive);

    clearTimeout(this.#idleTimer);
    if (this.#idleMs === undefined || this.#shells.size > 0 || !this.isAlive) return;
    this.#idleTimer = setTimeout(() => this.retire(), this.#idleMs);
    Deno.unrefTimer(this.#idleTimer);
  }
}

/** A child of the spawner, in the form of a child of the host. */
class RelayedProcess implements BashProcess {
  pid = 0;
  isIdle = false;
  readonly relayPid: number;
  readonly stdin: WritableStream<Uint8Array>;
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;

  readonly #send: Send;
  readonly #onOver: () => void;
  readonly #onIdleChange: () => void;
  readonly #started = Promise.withResolvers<void>();
  readonly #status = Promise.withResolvers<Deno.CommandStatus>();
  readonly #outputs = new Map<number, { controller: ReadableStreamDefaultController<Uint8Array>; received: number }>();
  #written?: PromiseWithResolvers<void>;
  #hasExited = false;

  constructor(relayPid: number, send: Send, onOver: () => void, onIdleChange: () => void) {
    this.relayPid = relayPid;
    this.#send = send;
    this.#onOver = onOver;
    this.#onIdleChange = onIdleChange;
    this.stdout = this.#output(Message.stdout);
    this.stderr = this.#output(Message.stderr);

    const end = () => send(Message.input);
    this.stdin = new WritableStream({ write: (bytes) => this.#write(bytes), close: end, abort: end });
  }

  get started(): Promise<void> {
    return this.#started.promise;
  }

  get status(): Promise<Deno.CommandStatus> {
    return this.#status.promise;
  }

  setIdle(isIdle: boolean): void {
    this.isIdle = isIdle;
    if (!this.#isOver) this.#onIdleChange();
  }

  receive(frame: Frame): void {
    const { kind, payload } = frame;
    const output = this.#outputs.get(kind);

    if (output && payload.length > 0) {
      output.received += payload.length;
      output.controller.enqueue(payload);
    } else if (output) {
      output.controller.close();
      this.#outputs.delete(kind);
    } else if (kind === Message.spawned) {
      this.pid = Number(textOf(frame));
      this.#started.resolve();
    } else if (kind === Message.written) {
      if (payload.length > 0) this.#breakInput();
      else this.#written?.resolve();
    } else if (kind === Message.exited) {
      this.#exit(JSON.parse(textOf(frame)));
    } else if (kind === Message.failed) {
      this.#started.reject(new ToolError("unavailable", textOf(frame)));
      return this.abandon();
    }
    this.#checkOver();
  }

  /** Nothing can reach it any more. */
  abandon(): void {
    if (this.pid !== 0 && !this.#hasExited) killGroup(this.pid);

    for (const { controller } of this.#outputs.values()) controller.close();
    this.#outputs.clear();
    this.#started.reject(spawnerEnded());
    this.#exit({ success: false, code: 137, signal: "SIGKILL" });
    this.#checkOver();
  }

  get #isOver(): boolean {
    return this.#hasExited && this.#outputs.size === 0;
  }

  #checkOver(): void {
    if (!this.#isOver) return;

    this.#breakInput();
    this.#onOver();
  }

  #exit(status: Deno.CommandStatus): void {
    this.#hasExited = true;
    this.#status.resolve(status);
  }

  #breakInput(): void {
    this.#written?.reject(brokenPipe());
  }

  async #write(bytes: Uint8Array): Promise<void> {
    for (let at = 0; at < bytes.length; at += MAX_INPUT_FRAME_BYTES) {
      if (this.#isOver) throw brokenPipe();

      this.#written = Promise.withResolvers();
      this.#send(Message.input, bytes.subarray(at, at + MAX_INPUT_FRAME_BYTES));
      await this.#written.promise;
    }
  }

  #output(kind: number): ReadableStream<Uint8Array> {
    return new ReadableStream<Uint8Array>({
      start: (controller) => void this.#outputs.set(kind, { controller, received: 0 }),

      pull: () => {
        const output = this.#outputs.get(kind);
        if (!output || output.received < WINDOW_BYTES / 2) return;

        this.#send(kind, String(output.received));
        output.received = 0;
      },

      cancel: () => {
        if (this.#outputs.delete(kind)) this.#send(kind);
        this.#checkOver();
      },
    });
  }
}

function brokenPipe(): Error {
  return new Deno.errors.BrokenPipe("The command no longer reads its input.");
}

function spawnerEnded(): ToolError {
  return new ToolError("unavailable", "The sandbox's process ended before the command started. Try again.");
}
