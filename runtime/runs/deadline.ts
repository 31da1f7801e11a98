/** A time limit that can be held while the time is not the script's to answer for. */
export class Deadline implements Disposable {
  readonly #onExpiry: () => void;
  #remainingMs: number;
  #runningSince = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #holds = 1;

  /** The clock does not run until `start`. */
  constructor(limitMs: number, onExpiry: () => void) {
    this.#remainingMs = limitMs;
    this.#onExpiry = onExpiry;
  }

  start(): void {
    if (--this.#holds > 0) return;

    this.#runningSince = performance.now();
    this.#timer = setTimeout(this.#onExpiry, this.#remainingMs);
  }

  /** Stops the clock until the result is disposed of. Holds may overlap. */
  hold(): Disposable {
    if (this.#holds++ === 0) {
      clearTimeout(this.#timer);
      this.#remainingMs = Math.max(0, this.#remainingMs - (performance.now() - this.#runningSince));
    }
    return { [Symbol.dispose]: () => this.start() };
  }

  [Symbol.dispose](): void {
    this.hold();
  }
}
