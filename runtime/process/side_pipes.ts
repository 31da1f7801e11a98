import { Socket } from "node:net";
import { encodeFrame } from "./frames.ts";
import type { HostPipes } from "./serve_requests.ts";

/** The pipes of a program started with `usesSidePipes`. `Socket` can adopt a descriptor without any Deno permission. */
export function sidePipes(): HostPipes {
  const input = new Socket({ fd: 3, readable: true, writable: false });
  const output = new Socket({ fd: 4, readable: false, writable: true });

  return { chunks: input, send: (...frame) => output.write(encodeFrame(...frame)) };
}
