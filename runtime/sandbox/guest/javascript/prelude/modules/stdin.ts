/** The run's stdin, which the host gives in parts. `fs` and `process.stdin` share one position in it. */

import { callBlocking, startCall } from "../bridge.ts";
import { callPlatform } from "../call_platform.ts";
import { load, machine } from "../natives.ts";
import { from } from "../node/buffer.ts";
import { setBackground } from "../requests.ts";
import type { Stream, StreamModule } from "./stream_types.ts";

const TOOL = "stdin.read";
const CHUNK_BYTES = 64 * 1024;

const unread: Uint8Array[] = [];
let hasEnded = !machine().hasStdin;

function needsPart(): boolean {
  return unread.length === 0 && !hasEnded;
}

function addPart(answer: unknown): void {
  const { data, is_last } = answer as { data: string; is_last: boolean };
  if (data !== "") unread.push(callPlatform("unescapeBytes", data));
  hasEnded ||= is_last;
}

function take(length: number): Uint8Array {
  const first = unread.shift() ?? new Uint8Array(0);
  if (first.length > length) unread.unshift(first.subarray(length));
  return first.subarray(0, length);
}

/** As on a pipe, it may fill only a part of the target. It returns 0 at the end. */
export function readInto(target: Uint8Array): number {
  if (needsPart()) addPart(callBlocking(TOOL, {}));

  const bytes = take(target.length);
  target.set(bytes);
  return bytes.length;
}

export function createStream(): Stream {
  const { Readable } = load<{ exports: StreamModule }>("modules/stream.ts").exports;
  const input: Stream = new Readable({ read, highWaterMark: CHUNK_BYTES });
  let callId = 0;
  let isWanted = true;

  function read(): void {
    if (!needsPart()) return void input.push(unread.length > 0 ? from(take(CHUNK_BYTES)) : null);

    const call = startCall(TOOL, {});
    callId = call.id;
    setWanted(isWanted);
    call.promise.then(addPart).then(read, (error) => input.destroy(error));
  }

  /** As in Node, a stream that is paused or closed does not keep the script running. */
  function setWanted(value: boolean): Stream {
    isWanted = value;
    setBackground(callId, !value);
    return input;
  }

  input.on("pause", () => setWanted(false)).on("close", () => setWanted(false)).on("resume", () => setWanted(true));
  input.on("newListener", (event) => event === "readable" && setWanted(true));
  return Object.assign(input, { fd: 0, ref: () => setWanted(true), unref: () => setWanted(false) });
}
