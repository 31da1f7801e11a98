/** Turns a script's last value into its result. */

import { type Success, util } from "./natives.ts";
import { write } from "./node/console.ts";
import { encode } from "./wire.ts";

/** Node's REPL stops at a depth of 2. But a script's reader cannot ask for the rest without another run. */
const MAX_DEPTH = 20;

/**
 * Encodes the value now. The returned function prints it if necessary, at the end of the run, when any promises in it
 * have settled.
 */
export function captureResult(value: unknown): () => Success {
  let result = "null";

  try {
    const { json, isConverted } = encode(value);
    if (!isConverted) return () => ({ result: json });
    result = json;
  } catch (error) {
    // Only arrays and plain objects get a warning. Any other value is probably the by-product of a last call.
    const isData = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
    const [reason] = String(Object(error).message).split("\n");
    if (isData) write("stderr", `The result is null, because JSON cannot hold it: ${reason}.\n`);
  }
  return () => ({ result, repr: print(value) });
}

function print(value: unknown): string {
  try {
    return util.inspect(value, { depth: MAX_DEPTH });
  } catch (error) {
    return `<The value cannot be printed: ${error}>`;
  }
}
