import { untilAborted } from "../../../../runtime/lib/async.ts";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import type { ConfinedProcess } from "../../../../runtime/process/confinement.ts";
import type { Attempt } from "../../../../runtime/runs/file_service.ts";
import type { Posix } from "../posix/posix.ts";
import {
  answerOf,
  callPosix,
  CancelledError,
  type FileRequest,
  type HostAnswer,
  type HostQuestion,
  type RunCall,
  type RunCalls,
  type RunSpec,
} from "../process/protocol.ts";

/** How long a call to another machine may take, once its run is being stopped. */
const STOPPING_PATIENCE_MS = 30_000;

interface Answerer extends Partial<Pick<Attempt, "judge" | "stop" | "signal">> {
  /** The remote machine's files. */
  posix(): Promise<Posix>;
}

/** The host's end of one run in the file process. It answers that process's questions until `end`. */
export class RunConnection implements AsyncDisposable {
  readonly process: ConfinedProcess;
  /** What the file process knows the run by. */
  readonly key: string = crypto.randomUUID();
  /** Rejects if the run cannot be served, or the process dies first. */
  readonly ended: Promise<unknown>;

  readonly #answerer: Answerer;

  constructor(process: ConfinedProcess, spec: RunSpec, answerer: Answerer) {
    const request: FileRequest = { method: "begin", run: this.key, spec };

    this.process = process;
    this.#answerer = answerer;
    this.ended = process.request(request, undefined, (question) => this.#answer(question as HostQuestion));
    this.ended.catch(() => {});
  }

  async call<Name extends keyof RunCalls>(
    name: Name,
    ...args: Parameters<RunCalls[Name]>
  ): Promise<ReturnType<RunCalls[Name]>> {
    const request: FileRequest = { method: "run", run: this.key, call: [name, ...args] as unknown as RunCall };
    return await this.process.request(request) as ReturnType<RunCalls[Name]>;
  }

  /** Tells the process something, if it is still there to be told. */
  async tell(request: FileRequest): Promise<void> {
    await this.process.request(request).catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.call("end").catch(() => {});
  }

  async #answer(question: HostQuestion): Promise<HostAnswer> {
    const { judge, stop, signal } = this.#answerer;

    try {
      if ("posix" in question) return { value: await this.#callMachine(question.posix, question.args) };
      if ("stop" in question) return { value: stop?.(new ToolError(question.stop.code, question.stop.message)) };
      return { value: await judge!(question.id, question.judge) };
    } catch (error) {
      return answerOf("judge" in question && signal?.aborted ? new CancelledError() : error);
    }
  }

  /** A call that is under way is left to finish, so that the record says what it did; but not for ever. */
  async #callMachine(name: keyof Posix, args: unknown[]): Promise<unknown> {
    const { posix, signal } = this.#answerer;
    const calling = posix().then((machine) => callPosix(machine, name, args));
    if (!signal) return await calling;

    return await untilAborted(calling, signal, STOPPING_PATIENCE_MS).catch((error) => {
      throw error === signal.reason ? new CancelledError() : error;
    });
  }
}
