/** Something that is made when it is first wanted, and disposed of only if it was. */
export class Lazy<Value extends AsyncDisposable> implements AsyncDisposable {
  readonly #make: () => Promise<Value>;
  #made?: Promise<Value>;

  constructor(make: () => Promise<Value>) {
    this.#make = make;
  }

  get(): Promise<Value> {
    return this.#made ??= this.#make();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _value = await this.#made?.catch(() => undefined);
  }
}

/** Waits for `work` to succeed or fail, but no longer than `ms`, and says whether it did. */
export async function settlesWithin(work: PromiseLike<unknown>, ms: number): Promise<boolean> {
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const timer = setTimeout(() => resolve(false), ms);
  work.then(() => resolve(true), () => resolve(true));

  return await promise.finally(() => clearTimeout(timer));
}

/** Waits for `work`; but once `signal` has aborted, for `graceMs` at most, and then rejects with its reason. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal, graceMs = 0): Promise<Result> {
  return new Promise((resolve, reject) => {
    let grace: ReturnType<typeof setTimeout> | undefined;
    const giveUp = () => grace = setTimeout(() => reject(signal.reason), graceMs);

    if (signal.aborted) giveUp();
    else signal.addEventListener("abort", giveUp);

    work.then(resolve, reject).then(() => {
      clearTimeout(grace);
      signal.removeEventListener("abort", giveUp);
    });
  });
}

/**
 * Gives results as they are ready. At most `limit` items are being worked on or waiting to be taken, so a slow reader
 * slows the source. If the reader leaves, `signal` aborts or some work throws, the rest is cancelled and waited for.
 * If the source throws, the work in hand is finished and given out first.
 */
export async function* mapConcurrently<Item, Result>(
  source: Iterable<Item> | AsyncIterable<Item>,
  limit: number,
  work: (item: Item, signal: AbortSignal) => Promise<Result>,
  signal?: AbortSignal,
): AsyncGenerator<Result> {
  const running = new Map<Promise<void>, AbortController>();
  const settled: (() => Result)[] = [];
  const state = { held: 0, isOver: false, sourceEnd: undefined as (() => void) | undefined };

  const reader = new Bell();
  const feeder = new Bell();
  const fail = (error: unknown) => (): never => {
    throw error;
  };

  function start(item: Item): void {
    const cancel = new AbortController();
    const done = Promise.try(work, item, cancel.signal).then((result) => () => result, fail).then((outcome) => {
      running.delete(done);
      settled.push(outcome);
      reader.ring();
    });

    running.set(done, cancel);
    state.held++;
  }

  async function feed(): Promise<void> {
    for await (const item of source) {
      if (!state.isOver) start(item);
      while (state.held >= limit && !state.isOver) await feeder.rung();
      if (state.isOver) return;
    }
  }

  function cancelAll(): void {
    state.isOver = true;
    for (const cancel of running.values()) cancel.abort();
    feeder.ring();
    reader.ring();
  }

  signal?.throwIfAborted();
  signal?.addEventListener("abort", cancelAll);
  feed().then(() => () => {}, fail).then((end) => {
    state.sourceEnd = end;
    reader.ring();
  });

  try {
    while (state.held > 0 || !(state.sourceEnd || state.isOver)) {
      const outcome = settled.shift();
      if (!outcome) {
        await reader.rung();
        continue;
      }

      yield outcome();
      state.held--;
      feeder.ring();
    }

    signal?.throwIfAborted();
    state.sourceEnd?.();
  } finally {
    signal?.removeEventListener("abort", cancelAll);
    cancelAll();
    await Promise.all(running.keys());
  }
}

/** Wakes its one waiter, if it has one. */
class Bell {
  ring: () => void = () => {};

  rung(): Promise<void> {
    return new Promise((resolve) => this.ring = resolve);
  }
}
