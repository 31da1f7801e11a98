/** A reboot does not empty `/var/tmp`, so Talaria removes what is old from its private roots. */

import { uptime } from "node:os";
import { basename, join } from "node:path";
import { unlessThrown } from "../lib/errors.ts";
import { isOwnFolder, privateFolder, privateRoots } from "./private_folders.ts";

const DAY_MS = 24 * 3600 * 1000;

/** How long an owner's files stay after their last change. A run that waits may still need them. */
const KEEP_MS = 30 * DAY_MS;

/** The other folders in a root each belong to one process, which holds a lock on it. */
const OWNER_FOLDER = /^(operator|[\da-f]{20})$/;
const PROCESS_RECORDS = "talaria-processes-";

/** The file whose time says when any process last looked. */
export const STAMP = "last-cleanup";

/** Commands may have taken away the permissions that removing a folder needs. */
const REMOVE_IN_BACKGROUND = '{ chmod -R u+rwx "$1"; rm -rf -- "$1"; } &';

let nextLookAt = 0;

/** It does so once a day, and costs nothing at other times. It never throws. */
export function removeOldTemporaryFiles(): void {
  const now = Date.now();
  if (now < nextLookAt) return;
  nextLookAt = now + DAY_MS;

  unlessThrown(() => {
    const stamp = join(privateFolder(), STAMP);
    if (Math.abs(now - changedAt(stamp)) < DAY_MS) return;

    Deno.writeTextFileSync(stamp, String(now));
    for (const root of privateRoots().filter(isOwnFolder)) cleanRoot(root, { now, bootedAt: now - uptime() * 1000 });
  });
}

export function cleanRoot(root: string, { now, bootedAt }: { now: number; bootedAt: number }): void {
  // A background process may be silent for any time, but does not survive a reboot.
  const isOld = (path: string) =>
    !hasChangedSince(
      path,
      basename(path).startsWith(PROCESS_RECORDS) ? Math.min(bootedAt, now - DAY_MS) : now - KEEP_MS,
    );

  const old = entriesOf(root).filter(isOwnFolder).flatMap((folder) => {
    if (!OWNER_FOLDER.test(basename(folder))) return changedAt(folder) < now - DAY_MS && isFree(folder) ? [folder] : [];

    const entries = entriesOf(folder);
    return (entries.length > 0 ? entries : [folder]).filter(isOld);
  });
  if (old.length === 0) return;

  // Once moved, they are out of every command's reach, and nothing has to wait for their removal.
  const trash = Deno.makeTempDirSync({ prefix: "old-", dir: root });
  old.forEach((path, at) => unlessThrown(() => Deno.renameSync(path, join(trash, String(at)))));

  const args = ["-c", REMOVE_IN_BACKGROUND, "talaria-cleanup", trash];
  new Deno.Command("/bin/sh", { args, cwd: "/", clearEnv: true, stdout: "null", stderr: "null" }).outputSync();
}

function hasChangedSince(path: string, time: number): boolean {
  return changedAt(path) >= time || entriesOf(path).some((entry) => hasChangedSince(entry, time));
}

/** Unpacking an archive gives files an old time of modification, but not an old time of change. */
function changedAt(path: string): number {
  return unlessThrown(() => Deno.lstatSync(path).ctime?.getTime()) ?? 0;
}

function entriesOf(path: string): string[] {
  const list = () => Array.from(Deno.readDirSync(path), ({ name }) => join(path, name));
  return unlessThrown(() => Deno.lstatSync(path).isDirectory ? list() : []) ?? [];
}

function isFree(folder: string): boolean {
  using file = unlessThrown(() => Deno.openSync(folder));
  return unlessThrown(() => file?.tryLockSync(true)) ?? false;
}
