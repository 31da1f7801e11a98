import type { Plan } from "../plan.ts";
import { applyLandlock, landlockVersion, SINCE } from "./landlock.ts";
import { applyMounts, hideOtherProcesses } from "./mounts.ts";
import { applySeccomp } from "./seccomp.ts";
import { syscall } from "./syscalls.ts";

const [PR_SET_DUMPABLE, PR_SET_NO_NEW_PRIVS] = [4, 38];

/** CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE: what builds need of root. */
const ROOT_CAPABILITIES = [0, 1, 3, 4, 5, 6, 7, 10].reduce((sum, bit) => sum | 1 << bit, 0);

/** Confines this thread and every process that it starts, for good. It gives the protections that the kernel lacks. */
export function confine({ mounts, grants, network, hidesProcesses }: Plan, maxVersion = Infinity): string[] {
  const version = Math.min(landlockVersion(), maxVersion);
  if (version < SINCE.refer) throw new Error("this kernel's Landlock is too old (Linux 5.19 or later is needed)");

  if (mounts) applyMounts(mounts);
  if (mounts && hidesProcesses) hideOtherProcesses();
  dropCapabilities();

  // Commands share the spawner's rules, so only this keeps them out of its memory and its pipes to the host.
  syscall("prctl", PR_SET_DUMPABLE, 0);
  syscall("prctl", PR_SET_NO_NEW_PRIVS, 1);
  applyLandlock(grants, version);
  applySeccomp(network, version);

  return [
    ...version < SINCE.scopes ? ["Commands can signal your other processes, because Linux is older than 6.12."] : [],
    ...version < SINCE.resolve_unix
      ? ["Commands cannot use Unix sockets at all, because Linux is older than 7.1."]
      : [],
  ];
}

/**
 * Moves this thread to a sandbox inside its present one, with the same files. Landlock lets a process signal and inspect
 * those of an inner sandbox, and not the other way round.
 */
export function enterInnerSandbox(maxVersion = Infinity): void {
  const everything = (["write", "connect"] as const).map((access) => ({ path: "/", access, isFolder: true }));
  applyLandlock(everything, Math.min(landlockVersion(), maxVersion));
}

function dropCapabilities(): void {
  const header = Uint32Array.of(0x20080522, 0);
  const sets = new Uint32Array(6);
  syscall("capget", header, sets);

  const kept = Deno.uid() === 0 ? sets[1]! & ROOT_CAPABILITIES : 0;
  syscall("capset", header, Uint32Array.of(kept, kept, 0, 0, 0, 0));
}
