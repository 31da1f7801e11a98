export interface Work<Result> {
  done: Promise<Result>;
  /** Makes the work end soon. */
  stop(): void;
  /** For a run that can wait for an answer without its process. */
  waits?: { releaseSoon(): void; releaseNow(): boolean };
}

/** The runs and calls in progress, by id, so that they can be cancelled and awaited. */
export class ActiveWork implements AsyncDisposable {
  readonly #work = new Map<string, Work<unknown>>();
  #closed = false;

  checkOpen(): void {
    if (this.#closed) throw new Error("This runtime is closed. Create another with createRuntime().");
  }

  /** Keeps the work until it is done, and stops it if `signal` aborts. */
  async track<Result>(id: string, work: Work<Result>, signal?: AbortSignal): Promise<Result> {
    if (signal?.aborted) work.stop();
    signal?.addEventListener("abort", work.stop);
    this.#work.set(id, work);

    try {
      return await work.done;
    } finally {
      if (this.#work.get(id) === work) this.#work.delete(id);
      signal?.removeEventListener("abort", work.stop);
    }
  }

  /** Tracks a function, which must end soon after its signal aborts. */
  async run<Result>(work: (signal: AbortSignal) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    this.checkOpen();

    const cancel = new AbortController();
    if (signal?.aborted) cancel.abort();
    return await this.track(crypto.randomUUID(), { done: work(cancel.signal), stop: () => cancel.abort() }, signal);
  }

  stop(id: string): void {
    this.#work.get(id)?.stop();
  }

  /** A run that is waiting for an answer is released instead, if it can be. */
  stopAll(): void {
    for (const { stop, waits } of this.#work.values()) if (!waits?.releaseNow()) stop();
  }

  /** Resolves once nothing is in progress. A run that waits for an answer meanwhile does not keep its process. */
  async idle(): Promise<void> {
    while (this.#work.size > 0) {
      for (const { waits } of this.#work.values()) waits?.releaseSoon();
      await Promise.allSettled(Array.from(this.#work.values(), ({ done }) => done));
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closed = true;
    this.stopAll();
    await this.idle();
  }
}
