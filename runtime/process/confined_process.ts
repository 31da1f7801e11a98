import { z } from "zod";
import { ERROR_CODES, ProcessDiedError, ToolError } from "../lib/errors.ts";
import { parseJson, stringifyJson } from "../lib/json.ts";
import { type FramedChild, rejectFrame } from "./framed_child.ts";
import { type Frame, Kind, textOf } from "./frames.ts";

/** How long a cancelled request may go on before its process is taken to be stuck. */
const STUCK_AFTER_MS = 2000;

const failure = z.object({ code: z.enum(ERROR_CODES).catch("failed"), message: z.string() });

/** Answers what the child asks while it works on a request. Never rejects. */
type OnQuestion = (question: unknown) => Promise<unknown>;

/** A child that serves requests within its Deno permissions. `serve_requests.ts` is its other half. */
export class ConfinedProcess implements AsyncDisposable {
  readonly #child: FramedChild;
  readonly #pending = new Map<number, PromiseWithResolvers<Frame> & { onQuestion?: OnQuestion }>();
  #lastId = 0;
  #died?: ProcessDiedError;

  /** `name` is what the process is called in errors. */
  constructor(child: FramedChild, name: string) {
    this.#child = child;
    child.onFrame = (frame) => this.#receive(frame);
    child.setIdle(true);

    child.ended.then((how) => {
      this.#died = new ProcessDiedError("failed", `The process of ${name} ${how}`);
      for (const { reject } of this.#pending.values()) reject(this.#died);
    });
  }

  get alive(): boolean {
    return !this.#child.stopped;
  }

  /** The request and its answer are JSON data. A failure is a `ToolError`. */
  async request(message: unknown, signal?: AbortSignal, onQuestion?: OnQuestion): Promise<unknown> {
    signal?.throwIfAborted();
    if (this.#died) throw this.#died;

    const id = ++this.#lastId;
    const answer = Promise.withResolvers<Frame>();
    let stuck: ReturnType<typeof setTimeout> | undefined;
    const cancel = () => {
      this.#child.send(Kind.cancel, id, "");
      stuck = setTimeout(() => this.#child.kill(), STUCK_AFTER_MS);
    };

    this.#pending.set(id, { ...answer, onQuestion });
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

  #receive(frame: Frame): void {
    const { resolve, onQuestion } = this.#pending.get(frame.id) ?? rejectFrame(frame);
    if (frame.kind !== Kind.call) return resolve(frame);

    const [number, question] = parseJson(textOf(frame), { envelope: 1 }) as [number, unknown];
    (onQuestion ?? rejectFrame(frame))(question).then((answer) =>
      this.#child.send(Kind.reply, frame.id, stringifyJson([number, answer]))
    );
  }
}

function readAnswer(frame: Frame): unknown {
  const answer = parseJson(textOf(frame));
  if (frame.kind === Kind.reply) return answer;

  const { code, message } = failure.parse(answer);
  throw new ToolError(code, message);
}
