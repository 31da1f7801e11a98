import { Buffer } from "node:buffer";
import type { Readable } from "node:stream";
import type { ClientChannel } from "ssh2";
import type { Channel } from "../remote/transport.ts";
import { START_MARK } from "./login_shell.ts";

const QUEUED_CHUNKS = 8;

export function sshChannel(channel: ClientChannel): Channel {
  const stdin = input(channel);
  const stdout = output(channel);
  const stderr = output(channel.stderr);

  return {
    stdin: stdin.stream,
    stdout: stdout.stream,
    stderr: stderr.stream,

    close() {
      for (const side of [stdin, stdout, stderr]) side.finish();
      channel.close();
      return Promise.resolve();
    },
  };
}

/** ssh2 never answers a write to a channel that has closed. Here it fails, as one to a broken pipe does. */
function input(channel: ClientChannel): { stream: WritableStream<Uint8Array>; finish(): void } {
  let isOver = false;
  let failWrite: ((error: Error) => void) | undefined;

  function finish(): void {
    isOver = true;
    failWrite?.(new Deno.errors.BrokenPipe("The command no longer reads its input."));
  }
  channel.once("exit", finish).once("close", finish);

  const end = () => void channel.end();
  const write = (bytes: Uint8Array) =>
    new Promise<void>((resolve, reject) => {
      failWrite = reject;
      if (isOver) return finish();

      channel.write(bytes, (error) => {
        if (error) return finish();
        failWrite = undefined;
        resolve();
      });
    });

  return { stream: new WritableStream({ write, close: end, abort: end }), finish };
}

/** What `source` gives after the start mark. Once finished it is still drained, or ssh2 would not report the close. */
function output(source: Readable): { stream: ReadableStream<Uint8Array>; finish(): void } {
  let controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  let beforeMark: Buffer | undefined = Buffer.alloc(0);

  function drain(): void {
    controller = undefined;
    source.resume();
  }

  function finish(): void {
    controller?.close();
    drain();
  }

  function afterMark(chunk: Buffer): Buffer | undefined {
    if (!beforeMark) return chunk;

    const seen = Buffer.concat([beforeMark, chunk]);
    const at = seen.indexOf(START_MARK);
    beforeMark = at < 0 ? seen.subarray(-START_MARK.length) : undefined;
    return at < 0 ? undefined : seen.subarray(at + START_MARK.length);
  }

  const stream = new ReadableStream<Uint8Array>({
    start: (given) => void (controller = given),
    pull: () => void source.resume(),
    cancel: drain,
  }, { highWaterMark: QUEUED_CHUNKS });

  source.once("end", finish).on("data", (chunk: Buffer) => {
    const bytes = afterMark(chunk);
    if (!controller || !bytes?.length) return;

    controller.enqueue(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length));
    if ((controller.desiredSize ?? 0) <= 0) source.pause();
  });

  return { stream, finish };
}
