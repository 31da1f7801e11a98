import { setTimeout as delay } from "node:timers/promises";

const RETRY_MS = 50;

/** Takes the lock that `flock` takes. It lasts until the file is closed, or the process ends. */
export async function lockFile(path: string, kind: "shared" | "exclusive", signal: AbortSignal): Promise<Deno.FsFile> {
  const file = await Deno.open(path, { read: true, write: true, create: true, mode: 0o600 });

  try {
    // A lock that is waited for cannot be given up.
    while (!await file.tryLock(kind === "exclusive")) {
      await delay(RETRY_MS);
      signal.throwIfAborted();
    }
    return file;
  } catch (error) {
    file.close();
    throw error;
  }
}
