import { setTimeout as sleep } from "node:timers/promises";
import { Locks } from "../../../runtime/lib/locks.ts";

/**
 * Keeps within the limits that Discord announces, as it bans clients that collect 429s. The requests of one route take
 * turns, and once the route's allowance is spent the next one waits for its renewal.
 */
export class RateLimits {
  readonly #maxRetryWaitSeconds: number;
  readonly #turns = new Locks();
  readonly #renewals = new Map<string, number>();

  /** A longer wait than `maxRetryWaitSeconds` is not sat out: the request goes ahead, and its 429 tells the caller. */
  constructor(maxRetryWaitSeconds: number) {
    this.#maxRetryWaitSeconds = maxRetryWaitSeconds;
  }

  inTurn<Answer extends { headers: Headers }>(
    method: string,
    path: string,
    send: () => Promise<Answer>,
    signal: AbortSignal,
  ): Promise<Answer> {
    // Each channel and server has its own allowance, which the messages and members in it share.
    const route = `${method} ${path.replace(/(?<!^\/(channels|guilds))\/\d+/g, "")}`;

    return this.#turns.hold([route], signal, async () => {
      const wait = (this.#renewals.get(route) ?? 0) - performance.now();
      if (wait > 0) await sleep(Math.ceil(wait), undefined, { signal });

      const answer = await send();
      this.#note(route, answer.headers);
      return answer;
    });
  }

  #note(route: string, headers: Headers): void {
    const now = performance.now();
    for (const [other, renewal] of this.#renewals) {
      if (renewal <= now) this.#renewals.delete(other);
    }

    const seconds = Number(headers.get("x-ratelimit-reset-after"));
    if (headers.get("x-ratelimit-remaining") === "0" && seconds <= this.#maxRetryWaitSeconds) {
      this.#renewals.set(route, now + seconds * 1000);
    }
  }
}
