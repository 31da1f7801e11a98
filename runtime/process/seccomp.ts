/** Compiles seccomp filters for Linux. The caller installs them. */

const ARCH = Deno.build.arch === "x86_64" ? 0 : 1;

/** Each system call's number on x86-64 and on arm64, or -1 where it does not exist. */
const NUMBERS = {
  add_key: [248, 217],
  brk: [12, 214],
  capget: [125, 90],
  capset: [126, 91],
  clock_getres: [229, 114],
  clock_gettime: [228, 113],
  clock_nanosleep: [230, 115],
  close: [3, 57],
  epoll_pwait: [281, 22],
  epoll_wait: [232, -1],
  exit: [60, 93],
  exit_group: [231, 94],
  fcntl: [72, 25],
  futex: [202, 98],
  getpid: [39, 172],
  getrandom: [318, 278],
  gettid: [186, 178],
  gettimeofday: [96, 169],
  io_uring_setup: [425, 425],
  keyctl: [250, 219],
  landlock_add_rule: [445, 445],
  landlock_create_ruleset: [444, 444],
  landlock_restrict_self: [446, 446],
  lseek: [8, 62],
  madvise: [28, 233],
  mmap: [9, 222],
  mount: [165, 40],
  mount_setattr: [442, 442],
  move_mount: [429, 429],
  mprotect: [10, 226],
  mremap: [25, 216],
  munmap: [11, 215],
  open: [2, -1],
  open_tree: [428, 428],
  openat: [257, 56],
  openat2: [437, 437],
  pkey_mprotect: [329, 288],
  poll: [7, -1],
  ppoll: [271, 73],
  prctl: [157, 167],
  pread64: [17, 67],
  prlimit64: [302, 261],
  read: [0, 63],
  request_key: [249, 218],
  restart_syscall: [219, 128],
  rt_sigaction: [13, 134],
  rt_sigprocmask: [14, 135],
  rt_sigreturn: [15, 139],
  sched_yield: [24, 124],
  seccomp: [317, 277],
  sigaltstack: [131, 132],
  socket: [41, 198],
  truncate: [76, 45],
  unshare: [272, 97],
  write: [1, 64],
  writev: [20, 66],
} as const;

export type SystemCall = keyof typeof NUMBERS;

export function numberOf(call: SystemCall): number {
  return NUMBERS[call][ARCH];
}

export const Errno = { EPERM: 1, EACCES: 13, ENOSYS: 38 } as const;

/** What a filter does with a call. With an `errno` of 0, the call succeeds without running. */
export type Action = "allow" | { errno: number };

export interface Rule {
  call: SystemCall;
  action: Action;
  /** It applies only if the masked argument `is` this value, or is none of those in `isNot`. */
  when?: { argument: number; mask?: number; is?: number; isNot?: number[] };
}

const AUDIT_ARCH = [0xc000003e, 0xc00000b7][ARCH]!;
const X32_CALLS = 0x40000000;

/** Classic BPF, and the offsets in `struct seccomp_data`. */
const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06];
const OFFSET = { number: 0, arch: 4, args: 16 };
const [FAIL_WITH, ALLOW] = [0x50000, 0x7fff0000];

type Instruction = [code: number, value: number, skipIfTrue?: number, skipIfFalse?: number];

/**
 * Returns a `struct sock_fprog`, followed by its instructions. The first rule that matches decides, and a call in
 * another architecture's convention always fails. Compiling needs the `ffi` permission.
 */
export function compileFilter(rules: readonly Rule[], otherwise: Action): BigUint64Array<ArrayBuffer> {
  const program: Instruction[] = [
    [LOAD, OFFSET.arch],
    [IF_EQUAL, AUDIT_ARCH, 0, 2],
    [LOAD, OFFSET.number],
    [IF_AT_LEAST, X32_CALLS, 0, 1],
    returning({ errno: Errno.ENOSYS }),
    ...rules.filter(({ call }) => numberOf(call) >= 0).flatMap(compileRule),
    returning(otherwise),
  ];

  const filter = new BigUint64Array(2 + program.length);
  const code = new Uint32Array(filter.buffer, 2 * filter.BYTES_PER_ELEMENT);
  code.set(program.flatMap(([op, value, yes = 0, no = 0]) => [op | yes << 16 | no << 24, value]));
  filter.set([BigInt(program.length), Deno.UnsafePointer.value(Deno.UnsafePointer.of(code))]);
  return filter;
}

/** Each rule expects the call's number in the accumulator, and leaves it there. */
function compileRule({ call, action, when }: Rule): Instruction[] {
  if (!when) return [[IF_EQUAL, numberOf(call), 0, 1], returning(action)];

  const { argument, mask = -1, is, isNot = [] } = when;
  const comparisons: Instruction[] = is === undefined
    ? isNot.map((value, index) => [IF_EQUAL, value, isNot.length - index, 0])
    : [[IF_EQUAL, is, 0, 1]];
  const body: Instruction[] = [
    [LOAD, OFFSET.args + 8 * argument],
    [AND, mask],
    ...comparisons,
    returning(action),
    [LOAD, OFFSET.number],
  ];
  return [[IF_EQUAL, numberOf(call), 0, body.length], ...body];
}

function returning(action: Action): Instruction {
  return [RETURN, action === "allow" ? ALLOW : FAIL_WITH | action.errno];
}
