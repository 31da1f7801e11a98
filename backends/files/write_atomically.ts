import { dirname, join } from "node:path";
import { isMissing, requireRegularFile } from "./file_error.ts";
import { realPath } from "./real_path.ts";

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
  const temporary = join(folder, `${draftPrefix(Deno.pid)}${crypto.randomUUID()}.tmp`);
  const finalMode = mode ?? old?.mode ?? undefined;

  try {
    if (createdFolders.length > 0) await Deno.mkdir(folder, { recursive: true });
    await Deno.writeFile(temporary, bytes, { createNew: true, mode: finalMode === undefined ? undefined : 0o600 });

    // A change of owner clears the set-user-ID bit, so the mode comes second.
    if (old) await keepOwner(temporary, old);
    if (finalMode !== undefined) await Deno.chmod(temporary, finalMode & 0o7777);

    signal?.throwIfAborted();
    await Deno.rename(temporary, target);
    return { createdFolders };
  } catch (error) {
    for (const leftover of [temporary, ...createdFolders.toReversed()]) await Deno.remove(leftover).catch(() => {});
    throw error;
  }
}

/** Removes what the process `pid` left beside `path` when it died in the middle of a write. */
export async function discardDrafts(path: string, pid: number): Promise<void> {
  const folder = dirname(realPath(path));

  for await (const { name } of Deno.readDir(folder)) {
    // Each write that was under way asks for this, so another may have been quicker.
    if (name.startsWith(draftPrefix(pid))) await Deno.remove(join(folder, name)).catch(() => {});
  }
}

function draftPrefix(pid: number): string {
  return `.talaria-${pid}-`;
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
