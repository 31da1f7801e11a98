import { ToolError } from "../../../../runtime/lib/errors.ts";
import { decodeHeader, HEADER_BYTES, Kind } from "../../../../runtime/process/frames.ts";
import { decodeMessage, encodeMessage, type FileOperations } from "../../../../runtime/sandbox/file_protocol.ts";
import type { Descriptors } from "./descriptors.ts";
import type { OperationLog, Recorded } from "./operation_log.ts";
import type { PastContents } from "./past_contents.ts";
import type { Request } from "./request.ts";

/** The script must not go on. It is not told, as it could catch the error. */
export class StopError extends ToolError {}

export function cannotGoOn(why: string): StopError {
  return new StopError("failed", `The run cannot go on: ${why}. Nothing was repeated. Start a new run.`);
}

/** Answers a script that is being run again from the log, and touches no file. */
export class Replay implements Disposable {
  readonly #recorded: Iterator<Recorded, undefined>;
  readonly #descriptors: Descriptors;
  readonly #past: PastContents;
  #next?: Recorded;

  constructor(log: OperationLog, descriptors: Descriptors, past: PastContents) {
    this.#recorded = log.read();
    this.#descriptors = descriptors;
    this.#past = past;
    this.#next = this.#recorded.next().value;
  }

  /** Whether every recorded reply has been given. */
  get isOver(): boolean {
    return !this.#next?.reply && !this.#next?.digest;
  }

  /** Whether the operation after those was begun, and may or may not have been made. */
  get endsInDoubt(): boolean {
    return this.isOver && this.#next !== undefined;
  }

  async answer(request: Request, input: Uint8Array, checksum: number): Promise<Uint8Array> {
    const { reply, digest, stamp, checksum: expected } = this.#next!;
    if (checksum !== expected) {
      const file = typeof request[1] === "string" ? request[1] : this.#descriptors.open.get(request[1])?.path;
      throw cannotGoOn(`it diverged from its journal, at a file operation (${request[0]} of ${file})`);
    }
    this.#next = this.#recorded.next().value;

    if (digest && request[0] === "read") {
      const file = this.#descriptors.open.get(request[1])!;
      const bytes = await this.#past.read(file, request[2], digest);
      if (bytes) return encodeMessage(Kind.reply, null, bytes);

      throw cannotGoOn(`${file.path} has changed since the run read it, and it read too much for the journal to keep`);
    }

    const { kind, id } = decodeHeader(reply!);
    const { value } = decodeMessage({ kind, id, payload: reply!.subarray(HEADER_BYTES) });
    if (kind === Kind.reply || request[0] === "close") this.#descriptors.note(request, value);
    if (kind === Kind.reply) await this.#noteChange(request, input, value);
    if (stamp) this.#descriptors.stamp(Number(request[1]), stamp);
    return reply!;
  }

  [Symbol.dispose](): void {
    this.#past[Symbol.dispose]();
  }

  async #noteChange(request: Request, input: Uint8Array, value: unknown): Promise<void> {
    const file = this.#descriptors.open.get(Number(request[1]));
    if (!file) return;

    if (request[0] === "open") {
      const { stat } = value as ReturnType<FileOperations["open"]>;
      if (stat.size === 0) this.#past.truncate(file, 0);
    } else if (request[0] === "truncate") {
      this.#past.truncate(file, request[2]);
    } else if (request[0] === "write") {
      const [count, end] = value as ReturnType<FileOperations["write"]>;
      await this.#past.write(file, end - count, input.subarray(0, count));
    } else if (request[0] === "storeMapping") {
      let at = 0;
      for (const [position, length] of request[2]) {
        await this.#past.write(file, position, input.subarray(at, at += length));
      }
    }
  }
}
