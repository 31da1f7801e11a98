import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const ROWS_BETWEEN_COLLECTIONS = 500;

/**
 * Gives a function to call after each row. Left to itself, V8 lets a long batch pile up some 100 MB of garbage before it
 * collects. This is for a command to use, since it owns its process as a library does not.
 */
export function garbageCollector(): () => void {
  let rows = 0;
  let collect: (() => void) | undefined;

  return () => {
    if (++rows % ROWS_BETWEEN_COLLECTIONS !== 0) return;

    setFlagsFromString("--expose-gc");
    (collect ??= runInNewContext("globalThis.gc"))?.();
  };
}
