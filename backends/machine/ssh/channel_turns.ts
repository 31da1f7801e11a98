const FIRST_PATIENCE_MS = 50;
const MOST_PATIENCE_MS = 30_000;

/**
 * Queues for the channels of one connection. A server does not announce its limit, so it is learnt from refusals.
 * A refusal can mislead, since sshd frees a channel a moment after it has closed it. So while anyone waits, one more is
 * tried now and then: less often each time that the same limit is confirmed.
 */
export class ChannelTurns {
  readonly #waiting: (() => void)[] = [];
  /** Turns, whether or not the server has granted their channels yet. */
  #taken = 0;
  #open = 0;
  #mostOpen = 0;
  #limit = Infinity;
  #refusedAt?: number;
  #confirmations = 0;
  #doubt?: ReturnType<typeof setTimeout>;

  get isFull(): boolean {
    return this.#taken >= this.#limit;
  }

  /** The limit, once several refusals in a row agree on it, and nothing has shown it to be higher. */
  get confirmedLimit(): number | undefined {
    return this.#confirmations >= 2 ? Math.max(this.#refusedAt ?? 0, this.#mostOpen) : undefined;
  }

  /** Follow it with `granted`, `refused` or `release`. One who `wasRefused` has already waited, and goes first. */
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

  /** Gives the function to call when the channel has closed. */
  granted(): () => void {
    this.#mostOpen = Math.max(this.#mostOpen, ++this.#open);
    if (this.#open > (this.#refusedAt ?? Infinity)) {
      this.#refusedAt = undefined;
      this.#confirmations = 0;
    }

    return () => {
      this.#open--;
      this.release();
    };
  }

  release(): void {
    this.#taken--;
    this.#admit();
  }

  refused(): void {
    const others = --this.#taken;
    this.#confirmations = others === this.#refusedAt ? this.#confirmations + 1 : 0;
    this.#refusedAt = others;

    // One refusal does not outweigh what the server has allowed before.
    this.#limit = this.#confirmations === 0 ? Math.max(others, this.#mostOpen) : others;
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
