/** What `using` declarations are compiled to, and the globals that go with them. */

import { define } from "../built_ins.ts";
import { normalizeStack } from "../errors.ts";
import { EXIT } from "../outcome.ts";

class SuppressedError extends Error {
  constructor(error: unknown, suppressed: unknown, message?: string) {
    super(message);
    define(this, { error, suppressed });
  }
}
define(SuppressedError.prototype, { name: "SuppressedError" });

/** The resources of one block or stack. They are disposed of in reverse order, even if some of them throw. */
export class Resources {
  readonly #disposals: { dispose(): unknown; awaits: boolean }[] = [];
  #failure?: { error: unknown };

  add<Value>(awaits: boolean, value: Value): Value {
    if (value === null || value === undefined) return value;

    const asyncMethod = awaits ? Object(value)[Symbol.asyncDispose] : undefined;
    const method = asyncMethod ?? Object(value)[Symbol.dispose];
    if (typeof method !== "function") {
      throw new TypeError(`The value has no method Symbol.${awaits ? "asyncDispose or Symbol." : ""}dispose.`);
    }

    this.#disposals.push({ dispose: () => asyncMethod ? method.call(value) : void method.call(value), awaits });
    return value;
  }

  fail(error: unknown): void {
    // As in Node, nothing is disposed of after `process.exit`.
    if (error === EXIT) this.#disposals.length = 0;
    normalizeStack(error);

    const hides = this.#failure && error !== EXIT;
    const message = "An error was suppressed during disposal";
    this.#failure = { error: hides ? new SuppressedError(error, this.#failure!.error, message) : error };
  }

  dispose(): void {
    for (let last; (last = this.#disposals.pop());) {
      try {
        last.dispose();
      } catch (error) {
        this.fail(error);
      }
    }
    if (this.#failure) throw this.#failure.error;
  }

  async disposeAsync(): Promise<void> {
    for (let last; (last = this.#disposals.pop());) {
      try {
        const result = last.dispose();
        if (last.awaits) await result;
      } catch (error) {
        this.fail(error);
      }
    }
    if (this.#failure) throw this.#failure.error;
  }
}

function stackClass(name: string, method: "dispose" | "asyncDispose"): unknown {
  const awaits = method === "asyncDispose";

  class Stack {
    #resources?: Resources = new Resources();

    get disposed(): boolean {
      return !this.#resources;
    }

    use<Value>(value: Value): Value {
      return this.#open().add(awaits, value);
    }

    adopt<Value>(value: Value, dispose: (value: Value) => unknown): Value {
      this.use({ [Symbol[method]]: dispose.bind(undefined, value) });
      return value;
    }

    defer(dispose: () => unknown): void {
      this.use({ [Symbol[method]]: dispose.bind(undefined) });
    }

    move(): Stack {
      const moved = new Stack();
      [moved.#resources, this.#resources] = [this.#open(), undefined];
      return moved;
    }

    [Symbol[method]](): unknown {
      const resources = this.#resources ?? new Resources();
      this.#resources = undefined;
      return awaits ? resources.disposeAsync() : resources.dispose();
    }

    #open(): Resources {
      if (!this.#resources) throw new ReferenceError(`The ${name} has been disposed of.`);
      return this.#resources;
    }
  }

  define(Stack.prototype, { [awaits ? "disposeAsync" : "dispose"]: Reflect.get(Stack.prototype, Symbol[method]) });
  return Object.defineProperty(Stack, "name", { value: name });
}

export const exports = {
  AsyncDisposableStack: stackClass("AsyncDisposableStack", "asyncDispose"),
  DisposableStack: stackClass("DisposableStack", "dispose"),
  SuppressedError,
};
