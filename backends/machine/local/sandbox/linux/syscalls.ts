/** The Linux calls that confine a process. Only the spawner loads this. */

import { getSystemErrorName } from "node:util";
import { numberOf, type SystemCall } from "../../../../../runtime/process/seccomp.ts";

export const AT_FDCWD = -100;

const { symbols: libc } = Deno.dlopen("libc.so.6", {
  syscall: { parameters: ["i64", "i64", "i64", "i64", "i64", "i64"], result: "i32" },
  __errno_location: { parameters: [], result: "pointer" },
});
const errno = new Int32Array(Deno.UnsafePointerView.getArrayBuffer(libc.__errno_location()!, 4));

/** Text and arrays are passed by address. A failure is thrown. */
export function syscall(
  name: SystemCall,
  ...args: (number | string | ArrayBufferView<ArrayBuffer>)[]
): number {
  const values = args.map((arg) => typeof arg === "string" ? new TextEncoder().encode(`${arg}\0`) : arg);
  const [a = 0n, b = 0n, c = 0n, d = 0n, e = 0n] = values.map((value) =>
    typeof value === "number" ? BigInt(value) : addressOf(value)
  );

  const result = libc.syscall(BigInt(numberOf(name)), a, b, c, d, e);
  if (result >= 0) return result;

  // Using `values` here also keeps them from being collected before the call.
  const paths = args.filter((arg, index) => arg !== values[index] && String(arg).startsWith("/"));
  throw new Error(`${[name, ...paths].join(" ")} failed with ${getSystemErrorName(-errno[0]!)}`);
}

function addressOf(array: ArrayBufferView<ArrayBuffer>): bigint {
  return Deno.UnsafePointer.value(Deno.UnsafePointer.of(array));
}
