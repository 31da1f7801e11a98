import type { ServerContext } from "@modelcontextprotocol/server";
import type { CodeModeTools } from "../../runtime/apps/agent/code_mode_tools.ts";
import { untilAborted } from "../../runtime/lib/async.ts";
import { type Answer, livePromptHandler, type PromptHandler, type UserPrompt } from "../../runtime/tool/prompt.ts";
import { Progress } from "./progress.ts";

export interface PendingPrompt {
  userPrompt: UserPrompt;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
  answer(answer: Answer): void;
}

export type Step = { done: Awaited<ReturnType<CodeModeTools["call"]>> } | { pending: PendingPrompt };

interface Deps {
  codeMode: CodeModeTools;
  mask<Value>(value: Value): Value;
  canAsk(userPrompt: UserPrompt): boolean;
}

const REJECT_PROMPT = livePromptHandler(undefined, 0);

/**
 * One tool call of an MCP client. In the newer protocol each prompt ends a request and its answer arrives in the next,
 * so a call can outlive any one request.
 */
export class ClientCall {
  readonly #cancel = new AbortController();
  readonly #progress: Progress;
  readonly #done: Promise<Step>;
  #asked = Promise.withResolvers<Step>();

  constructor(name: string, args: unknown, { codeMode, mask, canAsk }: Deps) {
    const progress = this.#progress = new Progress(mask);

    const onPrompt: PromptHandler = (userPrompt, signal, call, askCallback) => {
      if (askCallback) return askCallback();
      if (!canAsk(userPrompt)) return REJECT_PROMPT(userPrompt, signal, call);

      const { promise, resolve } = Promise.withResolvers<Answer>();
      this.#asked.resolve({ pending: { userPrompt: mask(userPrompt), signal, answer: resolve } });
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
    this.#done = codeMode.call(name, args, { onPrompt, signal: this.#cancel.signal, onOutput, onCall }).then((
      done,
    ) => ({
      done,
    }));
  }

  /** Tells this request how the call is going, until the result is disposed of. */
  reportTo(context: ServerContext): Disposable {
    return this.#progress.reportTo(context);
  }

  /** Waits, on behalf of one request, until the call ends or prompts. Cancelling that request cancels the call. */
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
