const FIRST_PROBE_MS = 50;
const MAX_PROBE_MS = 30_000;

/**
 * The queue for the channels of one connection. A server does not announce its limit, so it is learnt from refusals. A
 * refusal can mislead, because sshd frees a channel a moment after closing it. So while callers wait, one extra channel
 * is tried from time to time, and less often each time that the same limit is confirmed.
 */
export class ChannelQueue {
  readonly #waiting: (() => void)[] = [];
  /** Slots in use, whether or not the server has granted their channels yet. */
  #taken = 0;
  #open = 0;
  #mostOpen = 0;
  #limit = Infinity;
  #refusedAt?: number;
  #confirmations = 0;
  #probeTimer?: ReturnType<typeof setTimeout>;

  get isFull(): boolean {
    return this.#taken >= this.#limit;
  }

  /** The limit, once several refusals in a row agree on it, and nothing has shown it to be higher. */
  get confirmedLimit(): number | undefined {
    return this.#confirmations >= 2 ? Math.max(this.#refusedAt ?? 0, this.#mostOpen) : undefined;
  }

  /** Waits for a slot. Follow it with `granted`, `refused` or `release`. A caller that `wasRefused` goes first. */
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
    this.#stopProbing();
    this.#admit();
  }

  /** Admits all waiters, so that they find out that the connection is gone. */
  removeLimit(): void {
    this.#limit = Infinity;
    this.#admit();
  }

  #admit(): void {
    while (this.#waiting.length > 0 && !this.isFull) {
      this.#taken++;
      this.#waiting.shift()?.();
    }
    if (this.#waiting.length === 0) return this.#stopProbing();

    this.#probeTimer ??= setTimeout(() => {
      this.#probeTimer = undefined;
      this.#limit++;
      this.#admit();
    }, Math.min(FIRST_PROBE_MS * 2 ** this.#confirmations, MAX_PROBE_MS));
  }

  #stopProbing(): void {
    clearTimeout(this.#probeTimer);
    this.#probeTimer = undefined;
  }
}
