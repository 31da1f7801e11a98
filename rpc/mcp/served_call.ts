import type { ServerContext } from "@modelcontextprotocol/server";
import type { CodeModeTools } from "../../runtime/apps/agent/code_mode_tools.ts";
import { untilAborted } from "../../runtime/lib/async.ts";
import { type Answer, livePromptHandler, type PromptHandler, type UserPrompt } from "../../runtime/tool/prompt.ts";
import { Progress } from "./progress.ts";

export interface Asking {
  userPrompt: UserPrompt;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
  answer(answer: Answer): void;
}

export type Step = { done: Awaited<ReturnType<CodeModeTools["call"]>> } | { asking: Asking };

interface Deps {
  gateway: CodeModeTools;
  mask<Value>(value: Value): Value;
  /** Whether the client can be asked this. */
  canAsk(userPrompt: UserPrompt): boolean;
}

const NOBODY = livePromptHandler(undefined, 0);

/**
 * A client's call, from question to question. In the newer protocol each question ends a request and its answer comes
 * with the next, so the call lives apart from any of them.
 */
export class ServedCall {
  readonly #cancel = new AbortController();
  readonly #progress: Progress;
  readonly #done: Promise<Step>;
  #asked = Promise.withResolvers<Step>();

  constructor(name: string, args: unknown, { gateway, mask, canAsk }: Deps) {
    const progress = this.#progress = new Progress(mask);

    const onPrompt: PromptHandler = (userPrompt, signal, call, askCallback) => {
      if (askCallback) return askCallback();
      if (!canAsk(userPrompt)) return NOBODY(userPrompt, signal, call);

      const { promise, resolve } = Promise.withResolvers<Answer>();
      this.#asked.resolve({ asking: { userPrompt: mask(userPrompt), signal, answer: resolve } });
      return untilAborted(promise, signal);
    };

    // Only whole lines are passed on, as half of a secret could not be masked.
    let unfinished = "";
    const onOutput = (text: string) => {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop()!.slice(0, 10_000);

      const line = lines.findLast((line) => line.trim());
      if (line) progress.note(line);
    };

    const onCall = (tool: string) => progress.note(`Called ${tool}`);
    this.#done = gateway.call(name, args, { onPrompt, signal: this.#cancel.signal, onOutput, onCall }).then((done) => ({
      done,
    }));
  }

  /** Tells this request how the call is going, until the result is disposed of. */
  reportTo(context: ServerContext): Disposable {
    return this.#progress.reportTo(context);
  }

  /** Works for one request until the call ends or asks. Cancelling that request cancels the call. */
  async advance(context: ServerContext): Promise<Step> {
    const { signal } = context.mcpReq;

    if (signal.aborted) this.cancel();
    signal.addEventListener("abort", this.cancel);
    try {
      const step = await Promise.race([this.#done, this.#asked.promise]);
      this.#asked = Promise.withResolvers();
      return step;
    } finally {
      signal.removeEventListener("abort", this.cancel);
    }
  }

  cancel = (): void => this.#cancel.abort();
}
