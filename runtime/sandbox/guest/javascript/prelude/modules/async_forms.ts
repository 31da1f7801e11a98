/** Makes the callback and promise forms of a blocking function. The work is done at once, and reported in a task. */

import { queueTask } from "../node/tasks.ts";
import { normalizeStack } from "../errors.ts";
import { checkCallback } from "./node_errors.ts";

type Blocking = (...args: never[]) => unknown;

/** As in Node, a wrong argument is thrown, and any other failure is passed to the callback. */
export function withCallback(work: Blocking, resultsOf = oneResult): (...args: unknown[]) => void {
  return (...args) => {
    const callback = checkCallback(args.pop());

    try {
      const results = resultsOf(work(...args as never[]), args);
      queueTask(() => callback(null, ...results));
    } catch (error) {
      if (!(error instanceof Error) || error instanceof TypeError || error instanceof RangeError) throw error;
      normalizeStack(error);
      queueTask(() => callback(error));
    }
  };
}

export function withPromise<Args extends unknown[], Value>(
  work: (...args: Args) => Value,
): (...args: Args) => Promise<Value> {
  return (...args) =>
    new Promise((resolve, reject) => {
      try {
        const value = work(...args);
        queueTask(() => resolve(value));
      } catch (error) {
        queueTask(() => reject(error));
      }
    });
}

function oneResult(value: unknown, _args: unknown[]): unknown[] {
  return value === undefined ? [] : [value];
}
