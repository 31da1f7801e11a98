import { setTimeout as sleep } from "node:timers/promises";
import { ToolError } from "../../runtime/lib/errors.ts";
import { Locks } from "../../runtime/lib/locks.ts";

/** At most `count` messages in any `seconds`. */
export interface Rate {
  count: number;
  seconds: number;
}

/** Sends one message, and gives its id if the platform has ids. */
export type Part = () => Promise<string | void>;

/** Sends the parts of letters in order, within a platform's rates. Letters to one chat never interleave. */
export class SendQueue {
  readonly #ratesOf: (chat: string) => readonly Rate[];
  readonly #turns = new Locks();
  /** For each chat, when its recent messages were answered, and when those times no longer matter. */
  readonly #recent = new Map<string, { times: number[]; expiry: number }>();

  constructor(rates: readonly Rate[] | ((chat: string) => readonly Rate[])) {
    this.#ratesOf = typeof rates === "function" ? rates : () => rates;
  }

  /** Resolves to the ids. It stops at the first failure, and never sends a part again. */
  deliver(chat: string, parts: readonly Part[], signal: AbortSignal): Promise<string[]> {
    return this.#turns.hold([chat], signal, async () => {
      const ids: string[] = [];

      for (const [delivered, part] of parts.entries()) {
        try {
          const id = await this.#paced(chat, part, signal);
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

  async #paced(chat: string, part: Part, signal: AbortSignal): Promise<string | void> {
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
