import { waitForLock } from "../../../runtime/lib/locks.ts";

/** Takes the lock that `flock` takes. It lasts until the file is closed, or the process ends. */
export async function lockFile(path: string, kind: "shared" | "exclusive", signal: AbortSignal): Promise<Deno.FsFile> {
  const file = await Deno.open(path, { read: true, write: true, create: true, mode: 0o600 });

  try {
    await waitForLock(file, { isShared: kind === "shared", signal });
    return file;
  } catch (error) {
    file.close();
    throw error;
  }
}
