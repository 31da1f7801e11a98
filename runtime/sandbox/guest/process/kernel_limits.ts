/** What Linux's kernel enforces on a sandbox process, in case a script gets past the interpreter, V8 and Deno. */

import { compileFilter, Errno, numberOf, type Rule, type SystemCall } from "../../../process/seccomp.ts";
import { cString, type Libc, OpenMode } from "./libc.ts";

/** Memory, clocks, its own signals and threads, and the descriptors that are already open. The busiest come first. */
const ALLOWED_CALLS: SystemCall[] = [
  "read",
  "write",
  "futex",
  "mmap",
  "mprotect",
  "munmap",
  "lseek",
  "pread64",
  "brk",
  "mremap",
  "pkey_mprotect",
  "writev",
  "close",
  "clock_getres",
  "clock_gettime",
  "clock_nanosleep",
  "gettimeofday",
  "getrandom",
  "getpid",
  "gettid",
  "sched_yield",
  "restart_syscall",
  "rt_sigaction",
  "rt_sigprocmask",
  "rt_sigreturn",
  "sigaltstack",
  "poll",
  "ppoll",
  "epoll_wait",
  "epoll_pwait",
  "exit",
  "exit_group",
];

/** Advice from 100 up takes physical memory out of use, if the process is root's. */
const ORDINARY_ADVICE: Rule = { call: "madvise", action: "allow", when: { argument: 2, mask: ~63, is: 0 } };

/**
 * Deno looks in its cache whenever it loads a part of itself. If it could not lock the cache, it would wait for a minute.
 * With the lock granted, it finds the cache unreadable and goes on without it.
 */
const PRETEND_LOCKS: Rule = { call: "fcntl", action: { errno: 0 } };

const [PR_SET_NO_NEW_PRIVS, SET_MODE_FILTER, ALL_THREADS] = [38, 1n, 1n];
const [READ_WRITE, PRIVATE_FIXED_ANONYMOUS] = [3, 0x32];

export type Filter = ReturnType<typeof compileFilter>;

export function allowList(): Filter {
  const rules = ALLOWED_CALLS.map((call): Rule => ({ call, action: "allow" }));
  return compileFilter([...rules, ORDINARY_ADVICE, PRETEND_LOCKS], { errno: Errno.EPERM });
}

/** Applies a filter to every thread of the process, for good. */
export function installFilter(libc: Libc, filter: Filter): void {
  libc.check("prctl", libc.call.prctl(PR_SET_NO_NEW_PRIVS, 1n, 0n, 0n, 0n));

  const result = libc.call.syscall(BigInt(numberOf("seccomp")), SET_MODE_FILTER, ALL_THREADS, filter);
  if (libc.check("seccomp", result) > 0) throw new Error("seccomp failed: a thread has a filter of its own");
}

/**
 * Deno keeps its cache of compiled code open for writing, and partly mapped. A script that wrote to it could control
 * later processes. This replaces all such files, and leaves only those in `keep`.
 */
export function dropInheritedFiles(libc: Libc, keep: readonly string[]): void {
  const files = libc.descriptors().entries().filter(([, target]) => target.startsWith("/") && !keep.includes(target));
  libc.moveTo(libc.open("/dev/null", OpenMode.readWrite), Array.from(files, ([fd]) => fd));

  for (const { start, length } of libc.mappings().filter(({ access }) => access.endsWith("s"))) {
    libc.call.mmap(start, length, READ_WRITE, PRIVATE_FIXED_ANONYMOUS, -1, 0n);
  }
}

/** If the machine runs out of memory, the kernel should kill a script rather than the host or another program. */
export function volunteerForOomKiller(libc: Libc): void {
  const fd = libc.call.open(cString("/proc/self/oom_score_adj"), OpenMode.write);
  libc.call.write(fd, cString("500"), 3n);
  libc.call.close(fd);
}
