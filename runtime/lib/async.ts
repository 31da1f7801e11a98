/** Creates a value on first use, and disposes of it only if it was created. */
export class Lazy<Value extends AsyncDisposable> implements AsyncDisposable {
  readonly #create: () => Promise<Value>;
  #created?: Promise<Value>;

  constructor(create: () => Promise<Value>) {
    this.#create = create;
  }

  get(): Promise<Value> {
    return this.#created ??= this.#create();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _value = await this.#created?.catch(() => undefined);
  }
}

/** Resolves to the result of `work`, or to `undefined` after the timeout. The timer keeps the process alive. */
export async function resultWithin<Result>(milliseconds: number, work: Promise<Result>): Promise<Result | undefined> {
  const timeout = Promise.withResolvers<undefined>();
  const timer = setTimeout(() => timeout.resolve(undefined), milliseconds);

  try {
    return await Promise.race([work, timeout.promise]);
  } finally {
    clearTimeout(timer);
  }
}

/** Returns whether `work` succeeded or failed within `ms`. */
export async function settlesWithin(work: PromiseLike<unknown>, ms: number): Promise<boolean> {
  return await resultWithin(ms, Promise.allSettled([work])) !== undefined;
}

/** Waits for `work`. Once `signal` aborts, it waits up to `graceMs` more, then rejects with the signal's reason. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal, graceMs = 0): Promise<Result> {
  return new Promise((resolve, reject) => {
    let grace: ReturnType<typeof setTimeout> | undefined;
    const startGrace = () => grace = setTimeout(() => reject(signal.reason), graceMs);

    if (signal.aborted) startGrace();
    else signal.addEventListener("abort", startGrace);

    work.then(resolve, reject).then(() => {
      clearTimeout(grace);
      signal.removeEventListener("abort", startGrace);
    });
  });
}

/**
 * Yields results as they finish. At most `limit` items are running or waiting to be read, so a slow reader slows the
 * source. If the reader stops, `signal` aborts or `work` throws, the other items are cancelled and awaited. If the
 * source throws, the items already started are finished and yielded first.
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

  const reader = new Condition();
  const feeder = new Condition();
  const fail = (error: unknown) => (): never => {
    throw error;
  };

  function start(item: Item): void {
    const cancel = new AbortController();
    const done = Promise.try(work, item, cancel.signal).then((result) => () => result, fail).then((outcome) => {
      running.delete(done);
      settled.push(outcome);
      reader.notify();
    });

    running.set(done, cancel);
    state.held++;
  }

  async function feed(): Promise<void> {
    for await (const item of source) {
      if (!state.isOver) start(item);
      while (state.held >= limit && !state.isOver) await feeder.wait();
      if (state.isOver) return;
    }
  }

  function cancelAll(): void {
    state.isOver = true;
    for (const cancel of running.values()) cancel.abort();
    feeder.notify();
    reader.notify();
  }

  signal?.throwIfAborted();
  signal?.addEventListener("abort", cancelAll);
  feed().then(() => () => {}, fail).then((end) => {
    state.sourceEnd = end;
    reader.notify();
  });

  try {
    while (state.held > 0 || !(state.sourceEnd || state.isOver)) {
      const outcome = settled.shift();
      if (!outcome) {
        await reader.wait();
        continue;
      }

      yield outcome();
      state.held--;
      feeder.notify();
    }

    signal?.throwIfAborted();
    state.sourceEnd?.();
  } finally {
    signal?.removeEventListener("abort", cancelAll);
    cancelAll();
    await Promise.all(running.keys());
  }
}

/** A condition variable for a single waiter. A `notify` that nobody is waiting for is lost. */
class Condition {
  notify: () => void = () => {};

  wait(): Promise<void> {
    return new Promise((resolve) => this.notify = resolve);
  }
}
