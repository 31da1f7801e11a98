/**
 * QuickJS has no hook for `await`, so a store could not follow a script's tasks. Packages make these objects as they
 * load, so that works, and only setting a store fails.
 */

type Callback = (...args: unknown[]) => unknown;

const NO_STORES = "An AsyncLocalStorage cannot hold a store in a script, because the engine cannot carry one across " +
  '`await`. Pass the value as an argument, or save the code in a file, and run it with tools.terminal({ cmd: "node FILE" }).';

const call = (callback: Callback, ...args: unknown[]): unknown => callback(...args);

class AsyncLocalStorage {
  static bind = (callback: Callback): Callback => callback;
  static snapshot = (): typeof call => call;

  readonly #defaultValue: unknown;

  constructor({ defaultValue }: { defaultValue?: unknown } = {}) {
    this.#defaultValue = defaultValue;
  }

  getStore(): unknown {
    return this.#defaultValue;
  }

  run(): never {
    throw new Error(NO_STORES);
  }

  enterWith(): never {
    throw new Error(NO_STORES);
  }

  exit(callback: Callback, ...args: unknown[]): unknown {
    return callback(...args);
  }

  disable(): void {}
}

/** With no store to restore, it only calls functions. */
class AsyncResource {
  static bind(callback: Callback, _type?: string, self?: unknown): Callback {
    return self === undefined ? callback : callback.bind(self);
  }

  bind(callback: Callback, self?: unknown): Callback {
    return AsyncResource.bind(callback, undefined, self);
  }

  runInAsyncScope(callback: Callback, self?: unknown, ...args: unknown[]): unknown {
    return callback.apply(self, args);
  }

  emitDestroy(): this {
    return this;
  }
}

export const exports = { AsyncLocalStorage, AsyncResource };
