import type { Journal } from "../../journal/journal.ts";
import type { RunLog } from "../../journal/run_log.ts";
import { stringifyJson } from "../../lib/json.ts";
import type { PromptHandler } from "../../tool/prompt.ts";

/**
 * Prompts through the journal for a run that cannot be stopped and resumed. The run keeps its sandbox while it waits.
 */
export class Standby {
  isWaiting = false;

  readonly #journal: Journal;
  readonly #log: RunLog;
  readonly #asked = Promise.withResolvers<void>();

  constructor(journal: Journal, log: RunLog) {
    this.#journal = journal;
    this.#log = log;
  }

  /** Resolves once the first question is in the journal. */
  get asked(): Promise<void> {
    return this.#asked.promise;
  }

  ask: PromptHandler = async (request, signal, call, askCallback) => {
    if (askCallback) return await askCallback();

    const { questions } = this.#journal;
    const { number } = this.#log;
    const question = { ...request, call, created_at: new Date().toISOString() };

    try {
      await this.#journal.whenUnlocked(() => {
        this.#journal.ask(number, question);
        this.isWaiting = true;
      }, signal);
      this.#log.append("approval", call, stringifyJson(question));
      await this.#log.commit(signal);
      this.#asked.resolve();

      while (true) {
        signal.throwIfAborted();
        const answer = questions.answerTo(number, call, request);
        if (answer) return answer;
        await this.#journal.changed(number, signal);
      }
    } finally {
      const wasAsked = this.isWaiting;
      this.isWaiting = false;
      if (wasAsked) await this.#journal.whenUnlocked(() => this.#journal.withdraw(number));
      this.#log.flush();
    }
  };
}
