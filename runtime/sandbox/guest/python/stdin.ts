import { unescapeBytes } from "../../../lib/escaped_bytes.ts";
import { Kind, textOf } from "../../../process/frames.ts";
import type { HostConnection } from "../host_connection.ts";
import { mountDevice } from "./devices.ts";
import type { FileSystem } from "./pyodide.ts";

const PATH = "/dev/stdin";
const PIPE_MODE = 0o010600;

/** Python numbers its own calls from 1, and never gets this far. */
const FIRST_CALL_ID = 2 ** 30;

/** Replaces the empty stdin with the run's. It lies below the C library, so compiled packages read it too. */
export function connectStdin(fs: FileSystem, connection: HostConnection): void {
  let unread: Uint8Array = new Uint8Array(0);
  let hasEnded = false;
  let callId = FIRST_CALL_ID;

  function fetchPart(): void {
    const reply = connection.callBlocking(callId++, '{"tool":"stdin.read"}');
    if (reply.kind !== Kind.reply) throw new Error(textOf(reply));

    const { data, is_last } = JSON.parse(textOf(reply));
    [unread, hasEnded] = [unescapeBytes(data), is_last];
  }

  fs.close(fs.streams[0]!);
  fs.unlink(PATH);
  mountDevice(fs, PATH, {
    read(_stream, heap, offset, length) {
      if (length > 0 && unread.length === 0 && !hasEnded) fetchPart();

      const part = unread.subarray(0, length);
      unread = unread.subarray(part.length);
      new Uint8Array(heap.buffer, offset, length).set(part);
      return part.length;
    },
    write: (_stream, _heap, _offset, length) => length,
  });

  // Scripts look at the mode to find out whether anything is piped to them.
  Object.assign(fs.open(PATH, "r").node, { mode: PIPE_MODE });
}
