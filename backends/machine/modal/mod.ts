import { settlesWithin, untilAborted } from "../../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { Channel, ExecOptions, RemoteDeps, RemoteTransport } from "../remote/transport.ts";
import type { ModalConfig } from "./config.ts";
import { type Plan, planSandbox } from "./plan.ts";
import type { OutputName } from "./protocol.ts";
import { WorkerProcess } from "./worker_process.ts";

const DISPOSE_WAIT_MS = 15_000;

export async function openModal(deps: RemoteDeps<ModalConfig>): Promise<RemoteTransport> {
  deps.signal.throwIfAborted();
  const remote = new ModalTransport(deps);

  try {
    await untilAborted(remote.connect(), deps.signal);
    return remote;
  } catch (error) {
    // After an abort, the worker may still be building a throwaway, which it has to outlast in order to terminate it.
    await remote.endWorker(deps.signal.aborted ? 0 : DISPOSE_WAIT_MS);
    throw error;
  }
}

class ModalTransport implements RemoteTransport {
  readonly isMetered = true;
  readonly folder: string;

  readonly #deps: RemoteDeps<ModalConfig>;
  readonly #plan: Plan;
  #worker: WorkerProcess | undefined;
  #opening: Promise<void> | undefined;
  #sandboxId: string | undefined;
  #lastScript = 0;
  #disposal: Promise<void> | undefined;

  constructor(deps: RemoteDeps<ModalConfig>) {
    this.#deps = deps;
    this.#plan = planSandbox(deps);
    this.folder = this.#plan.folder;
  }

  async exec(script: string, { signal }: ExecOptions): Promise<Channel> {
    signal.throwIfAborted();
    if (this.#disposal) throw new ToolError("unavailable", "The Modal backend has been closed.");

    const worker = await untilAborted(this.connect(), signal);
    const number = ++this.#lastScript;

    try {
      await untilAborted(worker.call("start", number, script), signal);
      return channelTo(worker, number);
    } catch (error) {
      worker.call("close", number).catch(() => {});
      throw error;
    }
  }

  async connect(): Promise<WorkerProcess> {
    if (!this.#worker || this.#worker.hasEnded) {
      this.#worker = new WorkerProcess(this.#deps.env, this.#deps.notify);
      this.#opening = undefined;
    }

    const worker = this.#worker;
    await (this.#opening ??= this.#open(worker));
    return worker;
  }

  /** A worker that has not ended within `waitMs` is left to finish by itself. */
  async endWorker(waitMs: number): Promise<void> {
    const worker = this.#worker;
    if (worker && !await settlesWithin(worker.end(), waitMs)) worker.detach();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#disposal ??= untilAborted(this.#release(), AbortSignal.timeout(DISPOSE_WAIT_MS))
      .catch((error: unknown) => {
        this.#deps.notify({ level: "warning", message: `The Modal sandbox was not released: ${messageOf(error)}` });
      })
      .finally(() => this.endWorker(0));
  }

  async #open(worker: WorkerProcess): Promise<void> {
    try {
      this.#sandboxId = await worker.call("open", this.#plan, this.#plan.kept ? undefined : this.#sandboxId);
    } catch (error) {
      this.#opening = undefined;
      throw error;
    }
  }

  async #release(): Promise<void> {
    const worker = this.#plan.kept ? this.#worker : await this.connect();
    if (!worker || worker.hasEnded) return;

    await worker.call("release");
    await worker.end();
  }
}

/** Each write is one gRPC message, and those are limited in size. */
const WRITE_BYTES = 1024 * 1024;

function channelTo(worker: WorkerProcess, script: number): Channel {
  const endInput = () => worker.call("endInput", script).catch(() => {});
  const stdin = new WritableStream<Uint8Array>({
    async write(bytes) {
      for (let start = 0; start < bytes.length; start += WRITE_BYTES) {
        await worker.call("write", script, new Uint8Array(bytes.subarray(start, start + WRITE_BYTES)));
      }
    },
    close: endInput,
    abort: endInput,
  });

  function output(name: OutputName): ReadableStream<Uint8Array> {
    let isCancelled = false;

    return new ReadableStream({
      async pull(controller) {
        const bytes = await worker.call("read", script, name).catch(() => undefined);
        if (isCancelled) return;

        if (bytes) controller.enqueue(bytes);
        else controller.close();
      },
      cancel: () => void (isCancelled = true),
    });
  }

  let closing: Promise<void> | undefined;
  const close = () => closing ??= worker.call("close", script).catch(() => {});
  return { stdin, stdout: output("stdout"), stderr: output("stderr"), close };
}
