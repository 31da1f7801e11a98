import type { Question } from "../journal/open_questions.ts";
import type { Answer, Asker, Inquiry } from "../policy/asker.ts";
import { untilAborted } from "../until_aborted.ts";

/**
 * Asks by stopping the run. The question is put once the calls under way have settled, and its answer is
 * found when the run is next taken up, in whatever process.
 */
export class Suspension {
  /** Told when the run should stop for this question. */
  onSettled: (question: Question) => void = () => {};

  readonly #answerTo: (call: number, request: Inquiry) => Answer | undefined;
  readonly #answered = new Set<number>();
  #open?: { question: Question; withdrawn: Promise<unknown> };
  #underWay = 0;

  constructor(answerTo: (call: number, request: Inquiry) => Answer | undefined) {
    this.#answerTo = answerTo;
  }

  /** Without a stored answer or a callback, this settles only if the script gives the call up. */
  ask: Asker = async (request, signal, call, askCallback) => {
    const answer = this.#answerTo(call, request) ?? askCallback?.();
    if (answer) {
      this.#answered.add(call);
      return await answer;
    }

    const waiting = untilAborted(new Promise<never>(() => {}), signal).finally(() => this.#open = undefined);
    const question = { ...request, call, created_at: new Date().toISOString() };
    this.#open = { question, withdrawn: waiting.catch(() => {}) };

    this.#checkSoon();
    return await waiting;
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
    setTimeout(() => this.#open && this.#underWay === 0 && this.onSettled(this.#open.question));
  }
}
