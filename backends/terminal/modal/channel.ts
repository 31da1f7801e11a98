import type { ContainerProcess } from "modal";
import { untilAborted } from "../../../runtime/until_aborted.ts";
import type { Channel } from "../../remote/remote.ts";

/** Each write is one gRPC message, and those are limited in size. */
const WRITE_BYTES = 1024 * 1024;

/** The SDK retries for ten seconds if the sandbox is out of reach. */
const CLOSE_WAIT_MS = 2000;

export function channelOf(process: ContainerProcess<Uint8Array>, onClose: () => void): Channel {
  const input = process.stdin.getWriter();
  const stdout = process.stdout.getReader();
  const stderr = process.stderr.getReader();

  let ending: Promise<void> | undefined;
  const endInput = () => ending ??= input.close().catch(() => {});

  const stdin = new WritableStream<Uint8Array>({
    async write(bytes) {
      for (let start = 0; start < bytes.length; start += WRITE_BYTES) {
        if (ending) throw new Error("The channel is closed.");
        await input.write(bytes.subarray(start, start + WRITE_BYTES));
      }
    },
    close: endInput,
    abort: endInput,
  });

  async function release(): Promise<void> {
    // A script that is left waiting for input would keep the sandbox awake.
    const released = Promise.allSettled([endInput(), stdout.cancel(), stderr.cancel()]);
    await untilAborted(released, AbortSignal.timeout(CLOSE_WAIT_MS)).catch(() => {});
    onClose();
  }

  let closing: Promise<void> | undefined;
  return { stdin, stdout: endingQuietly(stdout), stderr: endingQuietly(stderr), close: () => closing ??= release() };
}

function endingQuietly(reader: ReadableStreamDefaultReader<Uint8Array>): ReadableStream<Uint8Array> {
  let isCancelled = false;

  return new ReadableStream({
    async pull(controller) {
      const result = await reader.read().catch(() => undefined);
      if (isCancelled) return;

      if (result?.value) controller.enqueue(result.value);
      else controller.close();
    },
    cancel() {
      isCancelled = true;
      return reader.cancel().catch(() => {});
    },
  });
}
