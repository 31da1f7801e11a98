const FIRST_PATIENCE_MS = 50;
const MOST_PATIENCE_MS = 30_000;

/**
 * Queues for the channels of one connection. A server does not announce its limit, so it is learnt from refusals.
 * A refusal can mislead, since sshd frees a channel a moment after it has closed it. So while anyone waits, one more is
 * tried now and then: less often each time that the same limit is confirmed.
 */
export class ChannelTurns {
  readonly #waiting: (() => void)[] = [];
  #taken = 0;
  #limit = Infinity;
  #refusedAt?: number;
  #confirmations = 0;
  #doubt?: ReturnType<typeof setTimeout>;

  get isFull(): boolean {
    return this.#taken >= this.#limit;
  }

  /** The limit, once several refusals in a row agree on it. */
  get confirmedLimit(): number | undefined {
    return this.#confirmations >= 2 ? this.#refusedAt : undefined;
  }

  /** Follow it with `release` or `refused`. One who `wasRefused` has already waited, and goes first. */
  take(signal: AbortSignal, wasRefused: boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();

      const admit = () => {
        signal.removeEventListener("abort", leave);
        resolve();
      };
      const leave = () => {
        this.#waiting.splice(this.#waiting.indexOf(admit), 1);
        this.#admit();
        reject(signal.reason);
      };

      signal.addEventListener("abort", leave, { once: true });
      if (wasRefused) this.#waiting.unshift(admit);
      else this.#waiting.push(admit);
      this.#admit();
    });
  }

  release(): void {
    this.#taken--;
    this.#admit();
  }

  refused(): void {
    this.#limit = --this.#taken;
    this.#confirmations = this.#limit === this.#refusedAt ? this.#confirmations + 1 : 0;
    this.#refusedAt = this.#limit;
    this.#stopDoubting();
    this.#admit();
  }

  /** Lets everyone through, to find that the connection is gone. */
  lift(): void {
    this.#limit = Infinity;
    this.#admit();
  }

  #admit(): void {
    while (this.#waiting.length > 0 && !this.isFull) {
      this.#taken++;
      this.#waiting.shift()?.();
    }
    if (this.#waiting.length === 0) return this.#stopDoubting();

    this.#doubt ??= setTimeout(() => {
      this.#doubt = undefined;
      this.#limit++;
      this.#admit();
    }, Math.min(FIRST_PATIENCE_MS * 2 ** this.#confirmations, MOST_PATIENCE_MS));
  }

  #stopDoubting(): void {
    clearTimeout(this.#doubt);
    this.#doubt = undefined;
  }
}
