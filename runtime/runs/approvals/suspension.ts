import type { Question } from "../../journal/open_questions.ts";
import { untilAborted } from "../../lib/async.ts";
import type { Answer, PromptHandler, UserPrompt } from "../../tool/prompt.ts";

interface SuspensionDeps {
  answerTo(call: number, request: UserPrompt): Answer | undefined;
  /** Whether stopping would lose something by now. If so, `standBy` asks, and the run stays. */
  mustStay(): Promise<boolean>;
  standBy: PromptHandler;
  withdrawn: readonly Question[];
}

/**
 * Asks by stopping the run. The question is put once the calls under way have settled, and its answer is
 * found when the run is next taken up, in whatever process.
 */
export class Suspension {
  /** Told when the run should stop for this question. */
  onSettled: (question: Question) => void = () => {};

  readonly #deps: SuspensionDeps;
  readonly #answered = new Set<number>();
  #open?: { question: Question; withdrawn: Promise<unknown>; stay(): void };
  #underWay = 0;

  constructor(deps: SuspensionDeps) {
    this.#deps = deps;
  }

  /** Without a stored answer or a callback, this settles only if the run stays or the script gives the call up. */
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

  /** Counts a call as under way. While a question is open no new call starts, or the run might never settle. */
  async begin(call: number, signal: AbortSignal): Promise<Disposable> {
    while (this.#open && !this.#answered.has(call)) await untilAborted(this.#open.withdrawn, signal);

    this.#underWay++;
    return {
      [Symbol.dispose]: () => {
        this.#underWay--;
        if (this.#open) this.#checkSoon();
      },
    };
  }

  /** After a turn of the event loop, so that a call that has just been approved can start, and a result be recorded. */
  #checkSoon(): void {
    setTimeout(async () => {
      const open = this.#open;
      if (!open || this.#underWay > 0) return;

      const mustStay = await this.#deps.mustStay();
      if (this.#open !== open || this.#underWay > 0) return;

      if (mustStay) open.stay();
      else this.onSettled(open.question);
    });
  }
}
