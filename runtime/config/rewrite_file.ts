import { dirname, resolve } from "node:path";
import { writeAtomically } from "../lib/fs.ts";
import { exceedsBytes, MIB } from "../lib/limits.ts";
import { waitForLock } from "../lib/locks.ts";
import { ConfigError } from "./config_error.ts";
import { MAX_CONFIG_BYTES, readTextFile, systemReason, withUnixLineEnds } from "./read_text.ts";

const LOCK_TIMEOUT_MS = 10_000;

export interface RewriteOptions {
  /** By default an existing file keeps its mode, and a new one gets 0600. */
  mode?: number;
  signal?: AbortSignal;
}

/**
 * Replaces a file with `edit` of its text, atomically and one writer at a time. `edit` sees Unix line ends, and the
 * file keeps its own. A symbolic link stays a link.
 */
export async function rewriteFile(
  path: string,
  edit: (text: string) => string,
  { mode, signal }: RewriteOptions = {},
): Promise<void> {
  try {
    await Deno.mkdir(dirname(path), { recursive: true, mode: 0o700 });
    const target = await targetOf(path);

    // The lock is on the folder, since the file itself is about to be replaced.
    using folder = await Deno.open(dirname(target));
    if (!await waitForLock(folder, { timeoutMs: LOCK_TIMEOUT_MS, signal })) {
      throw new ConfigError(`Another process is editing ${path}. Try again.`);
    }

    const text = await readTextFile(target);
    const edited = edit(withUnixLineEnds(text ?? ""));
    const written = text?.includes("\r\n") ? edited.replaceAll("\n", "\r\n") : edited;
    checkSize(written, path);

    await writeAtomically(target, [new TextEncoder().encode(written)], { mode, isDurable: true });
  } catch (error) {
    if (error instanceof ConfigError || signal?.aborted) throw error;
    throw new ConfigError(`Cannot write ${path}: ${systemReason(error)}.`, { cause: error });
  }
}

/** Where a path leads, even through a link to a file that does not exist yet. */
async function targetOf(path: string): Promise<string> {
  try {
    return await Deno.realPath(path);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;

    const target = await Deno.readLink(path).catch(() => undefined);
    return target === undefined ? path : await targetOf(resolve(await Deno.realPath(dirname(path)), target));
  }
}

/** A file over the limit could not be loaded or edited again. */
export function checkSize(text: string, path: string): void {
  if (!exceedsBytes(text, MAX_CONFIG_BYTES)) return;

  const limit = `${MAX_CONFIG_BYTES / MIB} MiB`;
  throw new ConfigError(
    `${path} would be larger than ${limit}, so nothing was saved. Keep such data in a file of its own.`,
  );
}
