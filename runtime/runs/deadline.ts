const SAMPLE_MS = 50;

export type IsBusy = () => boolean | Promise<boolean>;

/** A time limit that can be paused, for time that should not count against the script. */
export class Deadline {
  readonly #onExpiry: () => void;
  #remainingMs: number;
  #runningSince = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #holds = 1;
  #isBusy: IsBusy = () => false;
  #waits = 0;
  #sampling?: Disposable;

  constructor(limitMs: number, onExpiry: () => void) {
    this.#remainingMs = limitMs;
    this.#onExpiry = onExpiry;
  }

  /** Lets the clock run until the result is disposed of. `isBusy` says whether the script is doing any work. */
  run(isBusy: IsBusy): Disposable {
    this.#isBusy = isBusy;
    this.#release();

    return {
      [Symbol.dispose]: () => {
        this.#hold();
        clearTimeout(this.#timer);
        this.#timer = undefined;
      },
    };
  }

  /** Stops the clock until the result is disposed of. Pauses may overlap. */
  pause(): Disposable {
    this.#hold();
    return { [Symbol.dispose]: () => this.#release() };
  }

  /** Like `pause`, but the clock still runs whenever the script is busy. */
  pauseWhileBlocked(): Disposable {
    if (this.#waits++ === 0) this.#sampling = this.#sample();

    return {
      [Symbol.dispose]: () => {
        if (--this.#waits === 0) this.#sampling?.[Symbol.dispose]();
      },
    };
  }

  /** Pauses the clock, and lets it run again whenever a sample finds the script busy. */
  #sample(): Disposable {
    let pause: Disposable | undefined = this.pause();
    let isOver = false;

    // The pause is kept from one sample to the next, or a long wait would use up the gaps between them.
    const sample = async () => {
      const isBusy = await this.#isBusy();
      if (isOver) return;

      const previous = pause;
      pause = isBusy ? undefined : this.pause();
      previous?.[Symbol.dispose]();
      timer = setTimeout(sample, SAMPLE_MS);
    };
    let timer = setTimeout(sample, SAMPLE_MS);

    return {
      [Symbol.dispose]() {
        isOver = true;
        clearTimeout(timer);
        pause?.[Symbol.dispose]();
      },
    };
  }

  #hold(): void {
    if (this.#holds++ > 0) return;

    this.#remainingMs -= performance.now() - this.#runningSince;
  }

  #release(): void {
    if (--this.#holds > 0) return;

    this.#runningSince = performance.now();
    this.#timer ??= setTimeout(() => this.#check(), Math.max(0, this.#remainingMs));
  }

  /** A pause leaves the timer as it is, because a script may pause for each call. The timer can therefore be early. */
  #check(): void {
    this.#timer = undefined;
    if (this.#holds > 0) return;

    const leftMs = this.#remainingMs - (performance.now() - this.#runningSince);
    if (leftMs > 0) this.#timer = setTimeout(() => this.#check(), leftMs);
    else this.#onExpiry();
  }
}
