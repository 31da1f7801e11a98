/** `mock` of `node:test`. */

import { unsupported } from "../../node/unsupported.ts";
import { invalidValue } from "../node_errors.ts";

type Callable = (...args: unknown[]) => unknown;
type Options = { times?: number; getter?: boolean; setter?: boolean };

/** The `mock` property of a mock function. */
class MockContext {
  #calls: object[] = [];
  #implementation: Callable;
  readonly #times: number;
  readonly #once = new Map<number, Callable>();
  readonly #original: Callable;
  readonly #putBack?: () => void;

  constructor(original: Callable, implementation: Callable, times: number, putBack?: () => void) {
    this.#original = original;
    this.#implementation = implementation;
    this.#times = times;
    this.#putBack = putBack;
  }

  get calls(): object[] {
    return [...this.#calls];
  }

  callCount(): number {
    return this.#calls.length;
  }

  mockImplementation(implementation: Callable): void {
    this.#implementation = implementation;
  }

  mockImplementationOnce(implementation: Callable, onCall = this.#calls.length): void {
    this.#once.set(onCall, implementation);
  }

  resetCalls(): void {
    this.#calls = [];
  }

  restore(): void {
    this.#implementation = this.#original;
    this.#putBack?.();
  }

  static functionOf(mock: MockContext): Callable {
    return new Proxy(mock.#original, {
      get: (target, key) => key === "mock" ? mock : Reflect.get(target, key),
      apply: (_target, self, args) => mock.#call(args, self),
      construct: (target, args, newTarget) => mock.#call(args, undefined, target, newTarget) as object,
    });
  }

  #call(args: unknown[], self: unknown, target?: Callable, newTarget?: CallableFunction): unknown {
    const index = this.#calls.length;
    const body = this.#once.get(index) ?? this.#implementation;
    this.#once.delete(index);
    if (index + 1 === this.#times) this.restore();

    let result, error;
    try {
      return result = newTarget ? Reflect.construct(body, args, newTarget) : Reflect.apply(body, self, args);
    } catch (thrown) {
      throw error = thrown;
    } finally {
      this.#calls.push({ arguments: args, error, result, stack: new Error(), target, this: target ? result : self });
    }
  }
}

export function mockTracker(): { reset(): void } {
  const mocks: MockContext[] = [];

  /** `rest` may have an implementation, and then options. */
  function create(original: Callable, rest: unknown[], putBack?: () => void): Callable {
    const implementation = typeof rest[0] === "function" ? rest[0] as Callable : original;
    const mock = new MockContext(original, implementation, optionsIn(rest).times ?? Infinity, putBack);

    mocks.unshift(mock);
    return MockContext.functionOf(mock);
  }

  function replace(part: "value" | "get" | "set", object: object, name: string, rest: unknown[]): Callable {
    let owner: object | null = object;
    while (owner && !Object.hasOwn(owner, name)) owner = Object.getPrototypeOf(owner);

    const descriptor = owner && Object.getOwnPropertyDescriptor(owner, name) || {};
    if (typeof descriptor[part] !== "function") throw invalidValue("methodName", descriptor[part], "must be a method");

    const mocked = create(descriptor[part], rest, () => Object.defineProperty(object, name, descriptor));
    Object.defineProperty(object, name, { ...descriptor, [part]: mocked });
    return mocked;
  }

  const tracker = {
    fn: (original: unknown = function () {}, ...rest: unknown[]) =>
      typeof original === "function" ? create(original as Callable, rest) : create(function () {}, [original]),
    getter: (object: object, name: string, ...rest: unknown[]) => replace("get", object, name, rest),
    setter: (object: object, name: string, ...rest: unknown[]) => replace("set", object, name, rest),
    restoreAll: () => mocks.forEach((mock) => mock.restore()),
    reset: () => mocks.splice(0).forEach((mock) => mock.restore()),
    timers: { enable: unsupported("mock.timers") },
    module: unsupported("mock.module"),
    property: unsupported("mock.property"),

    method(object: object, name: string, ...rest: unknown[]): Callable {
      const { getter, setter } = optionsIn(rest);
      return replace(getter ? "get" : setter ? "set" : "value", object, name, rest);
    },
  };
  return tracker;
}

function optionsIn(args: unknown[]): Options {
  return args.find((each) => typeof each === "object") ?? {};
}
