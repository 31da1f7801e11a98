/** A time limit that can be paused, for time that should not count against the script. */
export class Deadline {
  readonly #onExpiry: () => void;
  #remainingMs: number;
  #runningSince = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #holds = 1;

  constructor(limitMs: number, onExpiry: () => void) {
    this.#remainingMs = limitMs;
    this.#onExpiry = onExpiry;
  }

  /** Lets the clock run until the result is disposed of. */
  run(): Disposable {
    this.#release();
    return { [Symbol.dispose]: () => this.#hold() };
  }

  /** Stops the clock until the result is disposed of. Pauses may overlap. */
  pause(): Disposable {
    this.#hold();
    return { [Symbol.dispose]: () => this.#release() };
  }

  #hold(): void {
    if (this.#holds++ > 0) return;

    clearTimeout(this.#timer);
    this.#remainingMs = Math.max(0, this.#remainingMs - (performance.now() - this.#runningSince));
  }

  #release(): void {
    if (--this.#holds > 0) return;

    this.#runningSince = performance.now();
    this.#timer = setTimeout(this.#onExpiry, this.#remainingMs);
  }
}
