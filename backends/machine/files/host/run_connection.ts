import { untilAborted } from "../../../../runtime/lib/async.ts";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import type { ConfinedProcess } from "../../../../runtime/process/confinement.ts";
import type { Attempt } from "../../../../runtime/runs/file_service.ts";
import type { Posix } from "../posix/posix.ts";
import {
  callPosix,
  CancelledError,
  errorReply,
  type FileRequest,
  type HostReply,
  type HostRequest,
  type RunCall,
  type RunCalls,
  type RunSpec,
} from "../process/protocol.ts";

/** How long a call to another machine may take, once its run is being stopped. */
const STOP_GRACE_MS = 30_000;

interface HostHandlers extends Partial<Pick<Attempt, "judge" | "stop" | "signal">> {
  /** The remote machine's files. */
  posix(): Promise<Posix>;
}

/** The host's end of one run in the file process. It answers that process's requests until `end`. */
export class RunConnection implements AsyncDisposable {
  readonly process: ConfinedProcess;
  /** The run's id in the file process. */
  readonly key: string = crypto.randomUUID();
  /** Rejects if the run cannot be served, or the process dies first. */
  readonly ended: Promise<unknown>;

  readonly #handlers: HostHandlers;

  constructor(process: ConfinedProcess, spec: RunSpec, handlers: HostHandlers) {
    const request: FileRequest = { method: "begin", run: this.key, spec };

    this.process = process;
    this.#handlers = handlers;
    this.ended = process.request(request, undefined, (asked) => this.#answer(asked as HostRequest));
    this.ended.catch(() => {});
  }

  async call<Name extends keyof RunCalls>(
    name: Name,
    ...args: Parameters<RunCalls[Name]>
  ): Promise<ReturnType<RunCalls[Name]>> {
    const request: FileRequest = { method: "run", run: this.key, call: [name, ...args] as unknown as RunCall };
    return await this.process.request(request) as ReturnType<RunCalls[Name]>;
  }

  /** Sends a request, and ignores a failure, since the process may have ended. */
  async tell(request: FileRequest): Promise<void> {
    await this.process.request(request).catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.call("end").catch(() => {});
  }

  async #answer(request: HostRequest): Promise<HostReply> {
    const { judge, stop, signal } = this.#handlers;

    try {
      if ("posix" in request) return { value: await this.#callMachine(request.posix, request.args) };
      if ("stop" in request) return { value: stop?.(new ToolError(request.stop.code, request.stop.message)) };
      return { value: await judge!(request.id, request.judge) };
    } catch (error) {
      return errorReply("judge" in request && signal?.aborted ? new CancelledError() : error);
    }
  }

  /** When the run stops, a call in progress gets a grace period to finish, so that the log can record what it did. */
  async #callMachine(name: keyof Posix, args: unknown[]): Promise<unknown> {
    const { posix, signal } = this.#handlers;
    const calling = posix().then((machine) => callPosix(machine, name, args));
    if (!signal) return await calling;

    return await untilAborted(calling, signal, STOP_GRACE_MS).catch((error) => {
      throw error === signal.reason ? new CancelledError() : error;
    });
  }
}
