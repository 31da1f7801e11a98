/** Giving a resumed script back the files and the locks that it had. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Stat } from "../../../../runtime/sandbox/file_protocol.ts";
import type { Posix } from "../posix.ts";
import { identityOf, unless } from "../posix_helpers.ts";
import type { Access } from "./access.ts";
import type { Descriptor, Descriptors, Stamp } from "./descriptors.ts";
import { cannotGoOn } from "./replay.ts";

const LOCK_WAIT_MS = 5000;
const LOCK_RETRY_MS = 20;

const [READ, WRITE] = [4, 2];

/**
 * A file that is gone, or is now another, is left closed, and stops the run only if the script uses it. But what a script
 * does under a lock rests on what it saw under it, so then every file that it used must be just as it was.
 */
export async function reopen(posix: Posix, descriptors: Descriptors, access: Access): Promise<void> {
  for (const descriptor of descriptors.open.values()) {
    const { path, flags: { read, write, append, folder } } = descriptor;

    // Whoever resumes a run may have fewer tools than it had.
    await access.path(write ? (read ? "edit" : "write") : folder ? "list" : "open", path, "link");
    if (!await isStillThere(posix, descriptors, descriptor)) continue;
    descriptor.fd = await unless([], () => posix.open(path, { read, write, append, folder }, 0));
  }
  if (!descriptors.holdsLocks) return;

  for (const { fd, path, fileLock } of descriptors.open.values()) {
    if (fd === undefined) throw changedUnderLock(path);
    if (fileLock !== "none") await takeLock(path, () => posix.lockFile(fd, fileLock));
  }
  for (const { holder, locks } of descriptors.rangeLocks.values()) {
    for (const lock of locks) await takeLock(holder.path, () => posix.lockRange(holder.fd!, lock));
  }
  for (const { path, stamp } of descriptors.stamps.values()) {
    if (!hasStamp(await unless([], () => posix.lstat(path)), stamp)) throw changedUnderLock(path);
  }
}

/** Whether a run could be stopped now, and be given back all that it has open. */
export async function canReopen(posix: Posix, descriptors: Descriptors): Promise<boolean> {
  if (descriptors.holdsLocks) return false;

  for (const descriptor of descriptors.open.values()) {
    const { path, flags } = descriptor;
    const mayOpen = async () => {
      await posix.access(path, (flags.read ? READ : 0) | (flags.write ? WRITE : 0));
      return true;
    };
    if (!await isStillThere(posix, descriptors, descriptor) || !await unless([], mayOpen)) return false;
  }
  return true;
}

/** A file that has been restored from undo data is a new one, with the old size and time. */
async function isStillThere(posix: Posix, { stamps }: Descriptors, { path, identity }: Descriptor): Promise<boolean> {
  const stat = await unless([], () => posix.lstat(path));
  return stat !== undefined && (identityOf(stat) === identity || hasStamp(stat, stamps.get(identity)?.stamp));
}

function hasStamp(stat: Stat | undefined, stamp: Stamp | undefined): boolean {
  return stat !== undefined && stat.size === stamp?.[0] && stat.mtime === stamp[1];
}

async function takeLock(path: string, take: () => unknown): Promise<void> {
  for (let waited = 0; waited < LOCK_WAIT_MS; waited += LOCK_RETRY_MS) {
    if (await unless(["EAGAIN", "EACCES"], async () => (await take(), true))) return;
    await sleep(LOCK_RETRY_MS);
  }
  throw cannotGoOn(`it held a lock on ${path} when it stopped, and another program now has that`);
}

function changedUnderLock(path: string): Error {
  return cannotGoOn(`it stopped while it held a lock, and ${path} has changed since`);
}
