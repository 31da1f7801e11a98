import { dirname, join } from "node:path";
import { isMissing, requireRegularFile } from "./file_error.ts";
import { realPath } from "./real_path.ts";

const DRAFT_NAME = /^\.talaria-\d+-[\da-f-]{36}\.tmp$/;
const CHUNK_BYTES = 1024 * 1024;

/** A draft is locked a moment after it is made, and before anything is written to it. */
const MIN_EMPTY_DRAFT_AGE_MS = 60_000;

/** Listing a folder costs more than writing to it, so this process looks for drafts in each only once. */
const sweptFolders = new Set<string>();
const MAX_SWEPT_FOLDERS = 10_000;

/** Writes beside the real target and renames, so that a reader sees the old file or the new one, never a part. */
export async function writeAtomically(
  path: string,
  { bytes, mode }: { bytes: Uint8Array; mode?: number },
  signal?: AbortSignal,
): Promise<{ createdFolders: string[] }> {
  const target = realPath(path);
  const old = statIfPresent(target);
  if (old) {
    requireRegularFile(old, path);
    requireWritable(target);
  }

  const folder = dirname(target);
  const createdFolders = old ? [] : missingFolders(folder);
  const temporary = join(folder, `.talaria-${Deno.pid}-${crypto.randomUUID()}.tmp`);
  const finalMode = mode ?? old?.mode ?? undefined;

  try {
    if (createdFolders.length > 0) await Deno.mkdir(folder, { recursive: true });
    else if (!sweptFolders.has(folder)) discardDrafts(folder);

    // The lock tells a draft that is being written from one whose writer was killed.
    using draft = Deno.openSync(temporary, {
      write: true,
      createNew: true,
      mode: finalMode === undefined ? 0o666 : 0o600,
    });
    draft.tryLockSync(true);
    for (let at = 0; at < bytes.length; signal?.throwIfAborted()) {
      at += await draft.write(bytes.subarray(at, at + CHUNK_BYTES));
    }

    // A change of owner clears the set-user-ID bit, so the mode comes second.
    if (old) await keepOwner(temporary, old);
    if (finalMode !== undefined) await Deno.chmod(temporary, finalMode & 0o7777);

    signal?.throwIfAborted();
    if (realPath(target) !== target) throw new Error("a folder above it was moved meanwhile");

    Deno.renameSync(temporary, target);
    return { createdFolders };
  } catch (error) {
    for (const leftover of [temporary, ...createdFolders.toReversed()]) await Deno.remove(leftover).catch(() => {});
    throw error;
  }
}

/** Removes the drafts that killed processes have left in a folder. */
export function discardDrafts(folder: string, { mayBeEmpty = false } = {}): void {
  if (sweptFolders.size > MAX_SWEPT_FOLDERS) sweptFolders.clear();
  sweptFolders.add(folder);

  try {
    for (const { name, isFile } of Deno.readDirSync(folder)) {
      if (!isFile || !DRAFT_NAME.test(name)) continue;

      using draft = Deno.openSync(join(folder, name));
      const { size, mtime } = draft.statSync();
      const isPastLocking = mayBeEmpty || size > 0 || Date.now() - Number(mtime) > MIN_EMPTY_DRAFT_AGE_MS;
      if (isPastLocking && draft.tryLockSync(true)) Deno.removeSync(join(folder, name));
    }
  } catch {
    // It is another user's, or another process was quicker. Neither is a reason to fail a write.
  }
}

function statIfPresent(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** A rename would replace even a file that its owner has made read-only. */
function requireWritable(path: string): void {
  try {
    Deno.openSync(path, { write: true }).close();
  } catch (error) {
    if (error instanceof Deno.errors.PermissionDenied) throw error;
  }
}

function missingFolders(folder: string): string[] {
  return statIfPresent(folder) ? [] : [...missingFolders(dirname(folder)), folder];
}

/** Only root may give a file away, but anyone may keep a group that they belong to. */
async function keepOwner(path: string, { uid, gid }: Deno.FileInfo): Promise<void> {
  await Deno.chown(path, uid, gid).catch(() => Deno.chown(path, null, gid)).catch(() => {});
}
