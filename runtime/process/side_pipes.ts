import { Socket } from "node:net";
import { encodeFrame } from "./frames.ts";
import type { HostPipes } from "./serve_requests.ts";

/** The pipes of a program that was started with `framesAside`. A socket can take one over with no Deno permission. */
export function sidePipes(): HostPipes {
  const input = new Socket({ fd: 3, readable: true, writable: false });
  const output = new Socket({ fd: 4, readable: false, writable: true });

  return { chunks: input, send: (...frame) => output.write(encodeFrame(...frame)) };
}
