// @ts-check

/** The scripts of a model's turn run one after another, because a script may need what an earlier one did. */

/** @type {WeakMap<object, Promise<unknown>>} */
const lastCalls = new WeakMap();

/**
 * Makes a call once the turn's earlier calls have ended. If one of them throws, this throws that error and is not made.
 * @template T
 * @param {object} turn Any object that all the calls of the turn have, and no others.
 * @param {() => Promise<T>} make
 * @returns {Promise<T>}
 */
export async function inTurn(turn, make) {
  const call = lastCalls.get(turn)?.then(make) ?? make();
  lastCalls.set(turn, call);
  try {
    return await call;
  } finally {
    if (lastCalls.get(turn) === call) lastCalls.delete(turn);
  }
}
