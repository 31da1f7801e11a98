/** A seccomp filter for the ways out that Landlock does not cover, or that this kernel's version of it does not. */

import { compileFilter, Errno, type Rule } from "../../../../../runtime/process/seccomp.ts";
import { SINCE } from "./landlock.ts";
import { syscall } from "./syscalls.ts";

const { EPERM, EACCES, ENOSYS } = Errno;
const [AF_UNIX, AF_NETLINK, AF_VSOCK] = [1, 16, 40];
const [O_ACCMODE, O_TRUNC] = [3, 0x200];

type Denial = Omit<Rule, "action"> & { errno: number };

export function applySeccomp(network: boolean, landlock: number): void {
  const rules = denials(network, landlock).map(({ errno, ...rule }) => ({ ...rule, action: { errno } }));
  const [setSeccomp, modeFilter] = [22, 2];
  syscall("prctl", setSeccomp, modeFilter, compileFilter(rules, "allow"));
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
