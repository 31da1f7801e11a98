import type { Channel } from "../remote/transport.ts";
import type { OutputName } from "./protocol.ts";
import type { WorkerProcess } from "./worker_process.ts";

/** Each write is one gRPC message, and those are limited in size. */
const WRITE_BYTES = 1024 * 1024;

export function channelTo(worker: WorkerProcess, script: number): Channel {
  const endInput = () => worker.call("endInput", script).catch(() => {});
  const stdin = new WritableStream<Uint8Array>({
    async write(bytes) {
      for (let start = 0; start < bytes.length; start += WRITE_BYTES) {
        await worker.call("write", script, new Uint8Array(bytes.subarray(start, start + WRITE_BYTES)));
      }
    },
    close: endInput,
    abort: endInput,
  });

  function output(name: OutputName): ReadableStream<Uint8Array> {
    let isCancelled = false;

    return new ReadableStream({
      async pull(controller) {
        const bytes = await worker.call("read", script, name).catch(() => undefined);
        if (isCancelled) return;

        if (bytes) controller.enqueue(bytes);
        else controller.close();
      },
      cancel: () => void (isCancelled = true),
    });
  }

  let closing: Promise<void> | undefined;
  const close = () => closing ??= worker.call("close", script).catch(() => {});
  return { stdin, stdout: output("stdout"), stderr: output("stderr"), close };
}
