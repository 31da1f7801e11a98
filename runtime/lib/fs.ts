import { dirname, join } from "node:path";
import { MIB } from "./limits.ts";

const TEMP_FILE_NAME = /^\.talaria-\d+-[\da-f-]{36}\.tmp$/;

/** A temporary file is locked just after it is created, so an empty one that is this young may still be in use. */
const MIN_EMPTY_AGE_MS = 60_000;

interface WriteOptions {
  /** The exact mode. By default, a file that exists keeps its own. */
  mode?: number;
  /** The mode of a new file, before the umask. By default, only its owner can use it. */
  newFileMode?: number;
  /** Wait for the disk, so that a loss of power cannot leave the file empty. */
  isDurable?: boolean;
  /** Do not call `removeStaleTempFiles`, which lists the folder. */
  skipCleanup?: boolean;
  /** Gives the temporary file whatever else it should have of the file that it replaces. */
  inherit?(path: string, temp: string): void;
  /** A last check. If it throws, the file stays as it was. */
  beforeRename?(): void;
  signal?: AbortSignal;
}

/**
 * Writes a temporary file and renames it, so that a reader sees the old content or the new, never a part. The file keeps
 * its owner if the system allows. If the process is killed, the next write to the folder removes the temporary file.
 */
export async function writeAtomically(
  path: string,
  pieces: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  { mode, newFileMode = 0o600, isDurable, skipCleanup, inherit, beforeRename, signal }: WriteOptions = {},
): Promise<void> {
  const old = statIfPresent(path);
  const finalMode = mode ?? old?.mode ?? undefined;
  const temp = newTempFilePath(dirname(path));
  if (!skipCleanup) removeStaleTempFiles(dirname(path));

  try {
    const initialMode = finalMode === undefined ? newFileMode : 0o600;
    using file = Deno.openSync(temp, { write: true, createNew: true, mode: initialMode });
    // The lock shows that the file's writer is still alive.
    file.tryLockSync(true);

    for await (const bytes of pieces) {
      for (let at = 0; at < bytes.length; signal?.throwIfAborted()) {
        at += await file.write(bytes.subarray(at, at + MIB));
      }
    }

    // A change of owner clears the set-user-ID bit, so the mode comes second.
    if (old) await keepOwner(temp, old);
    if (old) inherit?.(path, temp);
    if (finalMode !== undefined) await Deno.chmod(temp, finalMode & 0o7777);
    if (isDurable) await file.sync();

    signal?.throwIfAborted();
    beforeRename?.();
    Deno.renameSync(temp, path);
  } catch (error) {
    await Deno.remove(temp).catch(() => {});
    throw error;
  }
}

/** A path that `removeStaleTempFiles` recognises. Its writer must hold a lock on the file. */
export function newTempFilePath(folder: string): string {
  return join(folder, `.talaria-${Deno.pid}-${crypto.randomUUID()}.tmp`);
}

/** Removes the temporary files that `writeAtomically` left in a folder when its process was killed. */
export function removeStaleTempFiles(folder: string, { includeEmpty = false } = {}): void {
  try {
    for (const { name, isFile } of Deno.readDirSync(folder)) {
      if (!isFile || !TEMP_FILE_NAME.test(name)) continue;

      using file = Deno.openSync(join(folder, name));
      const { size, mtime } = file.statSync();
      const wasLocked = includeEmpty || size > 0 || Date.now() - Number(mtime) > MIN_EMPTY_AGE_MS;
      if (wasLocked && file.tryLockSync(true)) Deno.removeSync(join(folder, name));
    }
  } catch {
    // The file is another user's, or another process removed it first. Neither is a reason to fail a write.
  }
}

export function statIfPresent(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory) return undefined;
    throw error;
  }
}

/** Only root can change a file's owner, but anyone can keep a group that they belong to. */
async function keepOwner(path: string, { uid, gid }: Deno.FileInfo): Promise<void> {
  await Deno.chown(path, uid, gid).catch(() => Deno.chown(path, null, gid)).catch(() => {});
}

/**
 * Removes as much as it can of these folders. That locks their parent, perhaps for a millisecond each, so other work in
 * the parent should be asynchronous too.
 */
export async function removeFolders(paths: readonly string[]): Promise<void> {
  await Promise.allSettled(paths.map((path) => Deno.remove(path, { recursive: true })));
}
