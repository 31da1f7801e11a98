/** The Linux calls that confine a process. Only the spawner loads this. */

import { getSystemErrorName } from "node:util";

export const ARCH = Deno.build.arch === "x86_64" ? 0 : 1;

/** Each call's number on x86-64 and on arm64. */
export const NUMBERS = {
  add_key: [248, 217],
  capget: [125, 90],
  capset: [126, 91],
  close: [3, 57],
  io_uring_setup: [425, 425],
  keyctl: [250, 219],
  landlock_add_rule: [445, 445],
  landlock_create_ruleset: [444, 444],
  landlock_restrict_self: [446, 446],
  mount: [165, 40],
  mount_setattr: [442, 442],
  move_mount: [429, 429],
  open: [2, -1],
  open_tree: [428, 428],
  openat: [257, 56],
  openat2: [437, 437],
  prctl: [157, 167],
  prlimit64: [302, 261],
  request_key: [249, 218],
  socket: [41, 198],
  truncate: [76, 45],
  unshare: [272, 97],
} as const;

export const AT_FDCWD = -100;

const { symbols: libc } = Deno.dlopen("libc.so.6", {
  syscall: { parameters: ["i64", "i64", "i64", "i64", "i64", "i64"], result: "i32" },
  __errno_location: { parameters: [], result: "pointer" },
});
const errno = new Int32Array(Deno.UnsafePointerView.getArrayBuffer(libc.__errno_location()!, 4));

/** Text and arrays are passed by address. A failure is thrown. */
export function syscall(
  name: keyof typeof NUMBERS,
  ...args: (number | string | ArrayBufferView<ArrayBuffer>)[]
): number {
  const values = args.map((arg) => typeof arg === "string" ? new TextEncoder().encode(`${arg}\0`) : arg);
  const [a = 0n, b = 0n, c = 0n, d = 0n, e = 0n] = values.map((value) =>
    typeof value === "number" ? BigInt(value) : addressOf(value)
  );

  const result = libc.syscall(BigInt(NUMBERS[name][ARCH]), a, b, c, d, e);
  if (result >= 0) return result;

  // Using `values` here also keeps them from being collected before the call.
  const paths = args.filter((arg, index) => arg !== values[index] && String(arg).startsWith("/"));
  throw new Error(`${[name, ...paths].join(" ")} failed with ${getSystemErrorName(-errno[0]!)}`);
}

export function addressOf(array: ArrayBufferView<ArrayBuffer>): bigint {
  return Deno.UnsafePointer.value(Deno.UnsafePointer.of(array));
}
