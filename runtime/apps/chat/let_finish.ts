import { untilAborted } from "../../lib/async.ts";

const GRACE_MS = 5000;

/**
 * Sends a message, unless `closing` has aborted. A send that is under way by then gets a few seconds more: the platform
 * may have taken it already, and only its answer lets the sender record that.
 */
export async function letFinish<Result>(
  closing: AbortSignal,
  send: (cutOff: AbortSignal) => Promise<Result>,
): Promise<Result> {
  closing.throwIfAborted();
  const cutOff = new AbortController();

  try {
    return await untilAborted(send(cutOff.signal), closing, GRACE_MS);
  } catch (error) {
    cutOff.abort();
    throw error;
  }
}
