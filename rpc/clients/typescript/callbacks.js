// @ts-check

/** A callback that uses the client can throw a `TalariaError`, which must not be taken for one about its own run. */

/** @import { RunHandlers } from "./types/tools.d.ts" */

const thrown = new WeakSet();

/**
 * The same handlers, whose errors `isFromCallback` knows.
 * @param {RunHandlers} handlers
 * @returns {RunHandlers}
 */
export function notingErrors({ signal, onStart, onOutput, approve, clarify }) {
  return { signal, onStart: note(onStart), onOutput: note(onOutput), approve: note(approve), clarify: note(clarify) };
}

/** @param {object} error */
export function isFromCallback(error) {
  return thrown.has(error);
}

/**
 * @template {unknown[]} Args
 * @template Result
 * @param {((...args: Args) => Result) | undefined} callback
 * @returns {((...args: Args) => Promise<Awaited<Result>>) | undefined}
 */
function note(callback) {
  if (!callback) return undefined;

  return /** @returns {Promise<Awaited<Result>>} */ async (...args) => {
    try {
      return await callback(...args);
    } catch (error) {
      if (error instanceof Error) thrown.add(error);
      throw error;
    }
  };
}
