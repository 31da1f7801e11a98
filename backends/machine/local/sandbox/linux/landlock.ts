/** Landlock lets a process give up access for itself and all that it starts. See the kernel's `userspace-api/landlock`. */

import type { Grant } from "../plan.ts";
import { AT_FDCWD, syscall } from "./syscalls.ts";

const RIGHTS = [
  ...["execute", "write_file", "read_file", "read_dir", "remove_dir", "remove_file", "make_char", "make_dir"],
  ...["make_reg", "make_sock", "make_fifo", "make_block", "make_sym", "refer", "truncate", "ioctl_dev", "resolve_unix"],
];
const rights = (...names: string[]) => names.reduce((sum, name) => sum | 1 << RIGHTS.indexOf(name), 0);

/** The versions of Landlock that first had these features. */
export const SINCE = { refer: 2, truncate: 3, ioctl_dev: 5, scopes: 6, resolve_unix: 9 } as const;

const READ = rights("execute", "read_file", "read_dir");
const WRITE = rights(...RIGHTS) & ~rights("make_char", "make_block", "resolve_unix");
const GRANTED = { list: rights("read_dir"), read: READ, write: WRITE, connect: rights("resolve_unix") };
const FOR_FILES = rights("execute", "write_file", "read_file", "truncate", "ioctl_dev", "resolve_unix");

const ABSTRACT_SOCKETS_AND_SIGNALS = 3n;
const RULE_PATH_BENEATH = 1;
const O_PATH = 0x200000;

export function landlockVersion(): number {
  return syscall("landlock_create_ruleset", 0, 0, 1);
}

/** Holds this thread, and each process that it starts, to `grants`. They cannot signal or inspect any other process. */
export function applyLandlock(grants: readonly Grant[], version: number): void {
  const missing = (["truncate", "ioctl_dev", "resolve_unix"] as const).filter((name) => version < SINCE[name]);
  const handled = rights(...RIGHTS) & ~rights(...missing);

  const attributes = BigUint64Array.of(BigInt(handled), 0n, version < SINCE.scopes ? 0n : ABSTRACT_SOCKETS_AND_SIGNALS);
  const ruleset = syscall("landlock_create_ruleset", attributes, attributes.byteLength, 0);

  for (const { path, access, isFolder } of grants) {
    const allowed = GRANTED[access] & handled & (isFolder ? handled : FOR_FILES);
    const fd = allowed === 0 ? undefined : openIfPresent(path);
    if (fd === undefined) continue;

    syscall("landlock_add_rule", ruleset, RULE_PATH_BENEATH, Int32Array.of(allowed, 0, fd), 0);
    syscall("close", fd);
  }

  syscall("landlock_restrict_self", ruleset, 0);
  syscall("close", ruleset);
}

/** What has gone since the plan was made, or has become a link, is granted nothing. */
function openIfPresent(path: string): number | undefined {
  const noSymbolicLinks = 4n;
  const how = BigUint64Array.of(BigInt(O_PATH), 0n, noSymbolicLinks);

  try {
    return syscall("openat2", AT_FDCWD, path, how, how.byteLength);
  } catch {
    return undefined;
  }
}
