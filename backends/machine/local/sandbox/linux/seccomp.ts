/** A seccomp filter for the ways out that Landlock does not cover, or that this kernel's version of it does not. */

import { SINCE } from "./landlock.ts";
import { addressOf, ARCH, NUMBERS, syscall } from "./syscalls.ts";

const [EPERM, EACCES, ENOSYS] = [1, 13, 38];
const [AF_UNIX, AF_NETLINK, AF_VSOCK] = [1, 16, 40];
const [O_ACCMODE, O_TRUNC] = [3, 0x200];

const AUDIT_ARCH = [0xc000003e, 0xc00000b7][ARCH]!;
const X32_CALLS = 0x40000000;

/** Classic BPF, and the offsets in `struct seccomp_data`. */
const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06];
const OFFSET = { number: 0, arch: 4, args: 16 };
const [FAIL_WITH, ALLOW] = [0x50000, 0x7fff0000];

type Instruction = [code: number, value: number, skipIfTrue?: number, skipIfFalse?: number];

interface Denial {
  call: keyof typeof NUMBERS;
  errno: number;
  /** It applies only if the masked argument `is` this value, or is none of those in `isNot`. */
  when?: { argument: number; mask?: number; is?: number; isNot?: number[] };
}

export function applySeccomp(network: boolean, landlock: number): void {
  const program: Instruction[] = [
    [LOAD, OFFSET.arch],
    [IF_EQUAL, AUDIT_ARCH, 0, 2],
    [LOAD, OFFSET.number],
    [IF_AT_LEAST, X32_CALLS, 0, 1],
    [RETURN, FAIL_WITH | ENOSYS],
    ...denials(network, landlock).flatMap(compile),
    [RETURN, ALLOW],
  ];

  const code = Uint32Array.from(program.flatMap(([op, value, yes = 0, no = 0]) => [op | yes << 16 | no << 24, value]));
  const [setSeccomp, modeFilter] = [22, 2];
  syscall("prctl", setSeccomp, modeFilter, BigUint64Array.of(BigInt(program.length), addressOf(code)));
}

function denials(network: boolean, landlock: number): Denial[] {
  const socket = (when: { is?: number; isNot?: number[] }): Denial => ({
    call: "socket",
    errno: EACCES,
    when: { argument: 0, ...when },
  });
  const truncating = (call: "open" | "openat", argument: number): Denial[] =>
    [0, O_ACCMODE].map((mode) => ({
      call,
      errno: EACCES,
      when: { argument, mask: O_ACCMODE | O_TRUNC, is: mode | O_TRUNC },
    }));

  const always: Denial[] = [
    // A ring can open sockets, and no filter sees what it does.
    { call: "io_uring_setup", errno: ENOSYS },
    // The kernel's keyrings hold credentials.
    ...(["add_key", "request_key", "keyctl"] as const).map((call) => ({ call, errno: ENOSYS })),
    // Lowering another process's limits ends it as surely as a signal.
    { call: "prlimit64", errno: EPERM, when: { argument: 0, isNot: [0] } },
    network ? socket({ is: AF_VSOCK }) : socket({ isNot: [AF_UNIX, AF_NETLINK] }),
  ];
  const withoutTruncate: Denial[] = [
    { call: "truncate", errno: EACCES },
    { call: "openat2", errno: ENOSYS },
    ...truncating("open", 1),
    ...truncating("openat", 2),
  ];

  return [
    ...always,
    // An older Landlock cannot tell Docker's socket from a command's own. Socket pairs still work.
    ...landlock < SINCE.resolve_unix ? [socket({ is: AF_UNIX })] : [],
    ...landlock < SINCE.truncate ? withoutTruncate : [],
  ];
}

function compile({ call, errno, when }: Denial): Instruction[] {
  const { argument = 0, mask = -1, is, isNot = [] } = when ?? {};

  const comparisons: Instruction[] = is === undefined
    ? isNot.map((value, index) => [IF_EQUAL, value, isNot.length - index, 0])
    : [[IF_EQUAL, is, 0, 1]];
  const test: Instruction[] = when ? [[LOAD, OFFSET.args + 8 * argument], [AND, mask], ...comparisons] : [];

  return [[LOAD, OFFSET.number], [IF_EQUAL, NUMBERS[call][ARCH], 0, test.length + 1], ...test, [
    RETURN,
    FAIL_WITH | errno,
  ]];
}
