import type { Question } from "../../journal/open_questions.ts";
import { untilAborted } from "../../lib/async.ts";
import type { Answer, PromptHandler, UserPrompt } from "../../tool/prompt.ts";

interface SuspensionDeps {
  answerTo(call: number, request: UserPrompt): Answer | undefined;
  /** Whether stopping the run would now lose something. If so, the run keeps going and `standBy` prompts instead. */
  mustStay(): Promise<boolean>;
  standBy: PromptHandler;
  withdrawn: readonly Question[];
}

/**
 * Prompts by stopping the run. The prompt is stored once the calls in progress have settled. Its answer is read when
 * the run is resumed, in any process.
 */
export class Suspension {
  /** Called when the run should stop for this prompt. */
  onSettled: (question: Question) => void = () => {};

  readonly #deps: SuspensionDeps;
  readonly #answered = new Set<number>();
  #open?: { question: Question; withdrawn: Promise<unknown>; stay(): void };
  #inProgress = 0;

  constructor(deps: SuspensionDeps) {
    this.#deps = deps;
  }

  /** Without a stored answer or a callback, this settles only if the run must stay, or the script cancels the call. */
  ask: PromptHandler = async (request, signal, call, askCallback) => {
    const answer = this.#deps.answerTo(call, request) ?? askCallback?.();
    if (answer) {
      this.#answered.add(call);
      return await answer;
    }

    const stays = Promise.withResolvers<void>();
    const waiting = untilAborted(stays.promise, signal).finally(() => this.#open = undefined);
    const isSame = (put: Question) => put.call === call && put.reason === request.reason;
    const question = this.#deps.withdrawn.find(isSame) ?? { ...request, call, created_at: new Date().toISOString() };
    this.#open = { question, withdrawn: waiting.catch(() => {}), stay: stays.resolve };

    this.#checkSoon();
    await waiting;
    return await this.#deps.standBy(request, signal, call);
  };

  /** Counts a call as in progress. No new call starts while a prompt is open, or the run might never settle. */
  async begin(call: number, signal: AbortSignal): Promise<Disposable> {
    while (this.#open && !this.#answered.has(call)) await untilAborted(this.#open.withdrawn, signal);

    this.#inProgress++;
    return {
      [Symbol.dispose]: () => {
        this.#inProgress--;
        if (this.#open) this.#checkSoon();
      },
    };
  }

  /** Waits for a turn of the event loop, so that a newly approved call can start and a result can be recorded. */
  #checkSoon(): void {
    setTimeout(async () => {
      const open = this.#open;
      if (!open || this.#inProgress > 0) return;

      const mustStay = await this.#deps.mustStay();
      if (this.#open !== open || this.#inProgress > 0) return;

      if (mustStay) open.stay();
      else this.onSettled(open.question);
    });
  }
}
