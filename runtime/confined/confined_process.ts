import { z } from "zod";
import { parseJson, stringifyJson } from "../json.ts";
import { type FramedChild, rejectFrame } from "../sandbox/framed_child.ts";
import { type Frame, Kind, textOf } from "../sandbox/frames.ts";
import { ERROR_CODES, ToolError } from "../tool_error.ts";

/** How long a cancelled request may go on before its process is taken to be stuck. */
const STUCK_AFTER_MS = 2000;

const failure = z.object({ code: z.enum(ERROR_CODES).catch("failed"), message: z.string() });

/** The process ended with the request under way, and so could not tidy up after it. */
export class ProcessDiedError extends ToolError {
  readonly pid: number;

  constructor(message: string, pid: number) {
    super("failed", message);
    this.pid = pid;
  }
}

/** A child that serves requests within its Deno permissions. `serve_requests.ts` is its other half. */
export class ConfinedProcess implements AsyncDisposable {
  readonly #child: FramedChild;
  readonly #pending = new Map<number, PromiseWithResolvers<Frame>>();
  #lastId = 0;

  /** `name` is what the process is called in errors. */
  constructor(child: FramedChild, name: string) {
    this.#child = child;
    child.onFrame = (frame) => (this.#pending.get(frame.id) ?? rejectFrame(frame)).resolve(frame);
    child.setIdle(true);

    child.ended.then((how) => {
      const message = `The process of ${name} ${how}`;
      for (const { reject } of this.#pending.values()) reject(new ProcessDiedError(message, child.pid));
    });
  }

  get alive(): boolean {
    return !this.#child.stopped;
  }

  /** The request and its answer are JSON data. A failure is a `ToolError`. */
  async request(message: unknown, signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted();

    const id = ++this.#lastId;
    const answer = Promise.withResolvers<Frame>();
    let stuck: ReturnType<typeof setTimeout> | undefined;
    const cancel = () => {
      this.#child.send(Kind.cancel, id, "");
      stuck = setTimeout(() => this.#child.kill(), STUCK_AFTER_MS);
    };

    this.#pending.set(id, answer);
    this.#child.setIdle(false);
    signal?.addEventListener("abort", cancel);

    try {
      this.#child.send(Kind.call, id, stringifyJson(message));
      return readAnswer(await answer.promise);
    } finally {
      clearTimeout(stuck);
      signal?.removeEventListener("abort", cancel);
      this.#pending.delete(id);
      if (this.alive) this.#child.setIdle(this.#pending.size === 0);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#child[Symbol.asyncDispose]();
  }
}

function readAnswer(frame: Frame): unknown {
  const answer = parseJson(textOf(frame));
  if (frame.kind === Kind.reply) return answer;

  const { code, message } = failure.parse(answer);
  throw new ToolError(code, message);
}
