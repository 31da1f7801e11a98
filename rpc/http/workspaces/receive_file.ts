import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { newTempFilePath } from "../../../runtime/lib/fs.ts";
import { HttpError } from "../../error_response.ts";
import type { Reservation } from "./disk_quota.ts";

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
  const encoding = headers.get("content-encoding") ?? "identity";
  if (encoding !== "identity") {
    throw new HttpError(415, "unsupported_media_type", "Send the file's bytes as they are, with no Content-Encoding.");
  }

  const declared = Number(headers.get("content-length")) || 0;
  room.growTo(declared);

  await using stack = new AsyncDisposableStack();
  const path = newTempFilePath(folder);
  Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const file = stack.use(Deno.openSync(path, { write: true, createNew: true }));
  stack.defer(() => Deno.remove(path).catch(() => {}));
  // The lock shows that the file's writer is still alive.
  file.tryLockSync(true);

  let size = 0;
  for await (const chunk of chunksOf(body, closed)) {
    room.growTo(size += chunk.length);
    for (let at = 0; at < chunk.length;) at += await file.write(chunk.subarray(at)).catch(explainFullDisk);
  }
  if (size < declared) throw cutShort(`it has ${size} of ${declared} bytes`);

  const owned = stack.move();
  return { path, size, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

async function* chunksOf(body: Request["body"], closed: AbortSignal): AsyncGenerator<Uint8Array> {
  if (!body) return;

  const reader = body.getReader();
  const stop = () => void reader.cancel().catch(() => {});
  closed.addEventListener("abort", stop);

  try {
    while (true) {
      const { value, done } = await reader.read().catch((error) => Promise.reject(cutShort(messageOf(error))));
      if (closed.aborted) throw new HttpError(503, "unavailable", "The server has stopped. Upload the file again.");
      if (done) return;
      yield value;
    }
  } finally {
    closed.removeEventListener("abort", stop);
    reader.releaseLock();
  }
}

function explainFullDisk(error: Error): never {
  if (!/No space left|quota exceeded|too large/i.test(error.message)) throw error;
  throw new HttpError(507, "failed", `The server's disk has no room for the file: ${error.message}`);
}

function cutShort(reason: string): ToolError {
  return new ToolError("invalid_arguments", `The body was cut short, so the file was left as it was: ${reason}`);
}
