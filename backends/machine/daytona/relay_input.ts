import { Buffer } from "node:buffer";

const FRAME_BYTES = 384 * 1024;

/**
 * The relay's input: the script, then whatever is written. relay.sh describes the frames. Each request is a round
 * trip, so frames that are written during one go together in the next.
 */
export function relayInput(script: string, send: (text: string) => Promise<void>): WritableStream<Uint8Array> {
  let unsent = "";
  let sent = Promise.resolve();

  function queue(frame: string): void {
    const isQueued = unsent !== "";
    unsent += frame;
    if (isQueued) return;

    sent = sent.then(() => {
      const text = unsent;
      unsent = "";
      return send(text);
    });

    // A later write reports it, if there is one.
    sent.catch(() => {});
  }

  queue(frameOf(Buffer.from(script)));

  return new WritableStream({
    async write(bytes) {
      for (let start = 0; start < bytes.length; start += FRAME_BYTES) {
        queue(frameOf(bytes.subarray(start, start + FRAME_BYTES)));
        if (unsent.length >= FRAME_BYTES) await sent;
      }
    },
    close: () => queue("0\n"),
    abort: () => queue("0\n"),
  });
}

/** It ends in a newline, since the service adds one to input that does not. */
function frameOf(bytes: Uint8Array): string {
  const line = `${Buffer.from(bytes).toString("base64")}\n`;
  return `${line.length}\n${line}`;
}
