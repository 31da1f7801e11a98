import { encodeFrame, FrameDecoder, type Job, Kind, type Outcome, textOf } from "../../../process/frames.ts";
import type { Pipes } from "./host_pipes.ts";

/** Takes the place of the host for one script of our own. It answers each call with the call, and each timer at once. */
export class OwnScript implements Pipes {
  readonly input: Pipes["input"] = this;
  readonly output: Pipes["output"] = this;
  outcome?: Outcome;

  readonly #decoder = new FrameDecoder(Infinity);
  readonly #unread: Uint8Array[];

  /** The script must be shorter than one read. */
  constructor(script: Pick<Job, "language" | "code">) {
    this.#unread = [encodeFrame(Kind.start, 0, JSON.stringify(ownJob(script)))];
  }

  readSync(buffer: Uint8Array): number | null {
    const frame = this.#unread.shift();
    if (frame) buffer.set(frame);
    return frame?.length ?? null;
  }

  writeSync(bytes: Uint8Array): number {
    for (const frame of this.#decoder.push(bytes)) {
      if (frame.kind === Kind.attach) throw new Error("A script of our own cannot use the host's files.");
      if (frame.kind === Kind.call) this.#unread.push(encodeFrame(Kind.reply, frame.id, frame.payload));
      if (frame.kind === Kind.timer) this.#unread.push(encodeFrame(Kind.reply, frame.id, "null"));
      if (frame.kind === Kind.done) this.outcome = JSON.parse(textOf(frame));
    }
    return bytes.length;
  }
}

/** A job for a script of our own, whose folder is in memory. */
export function ownJob({ language, code }: Pick<Job, "language" | "code">): Job {
  return {
    language,
    code,
    inputs: "{}",
    seed: "0".repeat(64),
    clock: [],
    workspace: "/talaria/tmp",
    home: "/talaria/tmp",
    keep: false,
    rewind: true,
    memoryBytes: 2 ** 30,
    maxParallelCalls: 8,
  };
}
