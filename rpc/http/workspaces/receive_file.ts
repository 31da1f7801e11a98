import { setImmediate } from "node:timers/promises";
import { messageOf, ToolError, unlessThrown } from "../../../runtime/lib/errors.ts";
import { newTempFilePath } from "../../../runtime/lib/fs.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { HttpError } from "../../error_response.ts";
import type { Reservation } from "./disk_quota.ts";

const BUFFER_BYTES = 256 * 1024;
const CHUNKED_BUFFER_BYTES = 16 * 1024;

/** A body that is always ready must not keep other requests waiting. */
const BYTES_PER_TURN = 16 * MIB;

export interface ReceivedFile extends AsyncDisposable {
  path: string;
  size: number;
}

/**
 * Streams a request's body to a new file in `folder`. Disposing of the result removes the file, unless it has been moved.
 * If the process is killed, `removeStaleTempFiles` does.
 */
export async function receiveFile(
  { headers, body }: Pick<Request, "headers" | "body">,
  folder: string,
  room: Reservation,
  closed: AbortSignal,
): Promise<ReceivedFile> {
  const declared = Number(headers.get("content-length")) || 0;
  room.growTo(declared);

  await using stack = new AsyncDisposableStack();
  const path = newTempFilePath(folder);
  Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const file = stack.use(Deno.openSync(path, { write: true, createNew: true }));
  stack.defer(() => Deno.remove(path).catch(() => {}));
  // The lock shows that the file's writer is still alive.
  file.tryLockSync(true);

  // Each time Deno's server is asked for a piece of a chunked body, it takes a whole buffer from the socket, but gives
  // at most one chunk. It catches up only while the event loop does not turn, so awaiting each write would let the rest
  // of the upload pile up in memory.
  const isChunked = !headers.has("content-length");
  let size = 0;
  let nextTurnAt = BYTES_PER_TURN;

  for await (const chunk of chunksOf(body, isChunked ? CHUNKED_BUFFER_BYTES : BUFFER_BYTES, closed)) {
    room.growTo(size += chunk.length);
    try {
      for (let at = 0; at < chunk.length;) {
        at += isChunked ? file.writeSync(chunk.subarray(at)) : await file.write(chunk.subarray(at));
      }
    } catch (error) {
      throw explainFullDisk(error);
    }

    if (size < nextTurnAt) continue;
    nextTurnAt = size + BYTES_PER_TURN;
    await setImmediate();
  }
  if (size < declared) throw cutShort(`it has ${size} of ${declared} bytes`);

  const owned = stack.move();
  return { path, size, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

/** A chunk is valid only until the next one is asked for. */
async function* chunksOf(body: Request["body"], bufferBytes: number, closed: AbortSignal): AsyncGenerator<Uint8Array> {
  if (!body) return;

  // Reading into one buffer leaves no garbage. A body that did not come from a socket may not allow it.
  const reader = unlessThrown(() => body.getReader({ mode: "byob" })) ?? body.getReader();
  let buffer = reader instanceof ReadableStreamBYOBReader ? new ArrayBuffer(bufferBytes) : undefined;
  const read = () => reader instanceof ReadableStreamBYOBReader ? reader.read(new Uint8Array(buffer!)) : reader.read();
  const stop = () => void reader.cancel().catch(() => {});
  closed.addEventListener("abort", stop);

  try {
    while (true) {
      const { value, done } = await read().catch((error) => Promise.reject(cutShort(messageOf(error))));
      if (closed.aborted) throw new HttpError(503, "unavailable", "The server has stopped. Upload the file again.");
      if (done) return;
      yield value;
      buffer &&= value.buffer;
    }
  } finally {
    closed.removeEventListener("abort", stop);
    // Otherwise the rest of a refused body stays unread, and a client that writes before it reads never gets the error.
    stop();
  }
}

function explainFullDisk(error: unknown): unknown {
  if (!/No space left|quota exceeded|too large/i.test(messageOf(error))) return error;
  return new HttpError(507, "failed", `The server's disk has no room for the file: ${messageOf(error)}`);
}

function cutShort(reason: string): ToolError {
  return new ToolError("invalid_arguments", `The body was cut short, so the file was left as it was: ${reason}`);
}
