import { setTimeout as sleep } from "node:timers/promises";
import { ToolError } from "../../runtime/lib/errors.ts";
import { Locks } from "../../runtime/lib/locks.ts";

/** At most `count` messages in any `seconds`. */
export interface Rate {
  count: number;
  seconds: number;
}

/** Sends one chunk of a message, and returns its id if the platform has ids. */
export type Part = () => Promise<string | void>;

/** A rate-limited FIFO queue for each chat. The parts of one message are never interleaved with another's. */
export class SendQueue {
  readonly #ratesOf: (chat: string) => readonly Rate[];
  readonly #locks = new Locks();
  /** For each chat, the times at which its recent sends finished, and when that record expires. */
  readonly #recent = new Map<string, { times: number[]; expiry: number }>();

  constructor(rates: readonly Rate[] | ((chat: string) => readonly Rate[])) {
    this.#ratesOf = typeof rates === "function" ? rates : () => rates;
  }

  /** Resolves to the ids. It stops at the first failure, and never sends a part again. */
  deliver(chat: string, parts: readonly Part[], signal: AbortSignal): Promise<string[]> {
    return this.#locks.hold([chat], signal, async () => {
      const ids: string[] = [];

      for (const [delivered, part] of parts.entries()) {
        try {
          const id = await this.#sendWithinRates(chat, part, signal);
          if (id !== undefined) ids.push(id);
        } catch (cause) {
          signal.throwIfAborted();
          if (delivered === 0) throw cause;

          const { code, message } = ToolError.from(cause);
          const progress = `${delivered} of ${parts.length} parts ${delivered === 1 ? "was" : "were"} delivered`;
          throw new ToolError(code, `${message} Before that, ${progress}: do not send all of it again.`, { cause });
        }
      }
      return ids;
    });
  }

  async #sendWithinRates(chat: string, part: Part, signal: AbortSignal): Promise<string | void> {
    for (const [other, { expiry }] of this.#recent) {
      if (expiry < performance.now()) this.#recent.delete(other);
    }

    const rates = this.#ratesOf(chat);
    const { times = [] } = this.#recent.get(chat) ?? {};
    const due = Math.max(...rates.map(({ count, seconds }) => (times.at(-count) ?? -Infinity) + seconds * 1000));
    if (due > performance.now()) await sleep(Math.ceil(due - performance.now()), undefined, { signal });

    try {
      return await part();
    } finally {
      const now = performance.now();
      this.#recent.set(chat, {
        times: [...times, now].slice(-Math.max(1, ...rates.map(({ count }) => count))),
        expiry: now + Math.max(0, ...rates.map(({ seconds }) => seconds * 1000)),
      });
    }
  }
}
