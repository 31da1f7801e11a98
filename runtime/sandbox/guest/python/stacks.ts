/** Runs Python code on a stack of its own, and resolves to the number of the thread that is to go next. */
type Enter = () => Promise<number>;

const MAIN = 0;
const FIRST_SWITCH = 1 << 20;

/**
 * Gives each Python thread its own stack, using WebAssembly's promise integration. `talaria/scheduler.py` decides which
 * thread runs. Switching takes only microtasks, so the event loop still never turns.
 */
export class Stacks {
  readonly #parked = new Map<number, (value: number) => void>();
  #current = MAIN;
  #enterThread?: Enter;
  #onCrash: (error: unknown) => void = () => {};

  /** If the polled descriptor encodes a thread, switches to that thread. The promise resolves on switching back. */
  readonly onPoll = (fd: number): Promise<number> | null => {
    if (fd < FIRST_SWITCH) return null;

    return new Promise((resume) => {
      this.#parked.set(this.#current, resume);
      // The calling stack is suspended only after this function has returned.
      Promise.resolve().then(() => this.#switchTo(fd - FIRST_SWITCH));
    });
  };

  /** Whether a thread is suspended. Pyodide then holds on to its stack, which a rewind cannot reset. */
  get hasParked(): boolean {
    return this.#parked.size > 0;
  }

  /** Runs the main thread to its end. It rejects if any thread crashes the interpreter. */
  run<Result>(enterMain: () => Promise<Result>, enterThread: Enter): Promise<Result> {
    this.#enterThread = enterThread;

    return new Promise((resolve, reject) => {
      this.#onCrash = reject;
      enterMain().then(resolve, reject);
    });
  }

  #switchTo(thread: number): void {
    const resume = this.#parked.get(thread);
    this.#parked.delete(thread);
    this.#current = thread;

    if (resume) resume(0);
    else this.#enterThread?.().then((next) => this.#switchTo(next), this.#onCrash);
  }
}
