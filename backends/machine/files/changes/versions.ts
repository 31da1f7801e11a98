import { MIB } from "../../../../runtime/lib/limits.ts";
import type { FileChange } from "../../../../runtime/runs/file_changes.ts";
import type { Posix } from "../posix.ts";
import { isFolder, unless } from "../posix_helpers.ts";
import type { ChangeLog } from "./change_log.ts";
import { isWhole, stateOf, type TrackedFile } from "./change_set.ts";
import { isAsLeft, readRange, restoreBytes } from "./contents.ts";

const MAX_SHOWN_FILE_BYTES = 4 * MIB;
const MAX_SHOWN_BYTES = 32 * MIB;

export interface Version {
  mode: number;
  /** In base64. For a link, its target. */
  bytes?: string;
  /** Why there are no bytes. */
  missing?: string;
}

export type ChangedFile = FileChange & { before?: Version; after?: Version };

/** Each changed file as it was before the run and after it, as far as that is still known. */
export async function changedFiles(posix: Posix, log: ChangeLog): Promise<ChangedFile[]> {
  const locations = log.changes.locations();
  let room = MAX_SHOWN_BYTES;

  async function live(file: TrackedFile, size: number): Promise<Uint8Array | undefined> {
    const path = locations.get(file);
    if (path === undefined || !await unless([], () => isAsLeft(posix, log, path, file))) return undefined;
    return await readRange(posix, path, 0, size);
  }

  async function firstBytes(file: TrackedFile): Promise<Uint8Array | string> {
    const bytes = new Uint8Array(file.first.size);

    if (!isWhole(file)) {
      const rest = file.lost ? undefined : await live(file, bytes.length);
      if (!rest) return file.lost ?? "it has changed since the run";
      bytes.set(rest);
    }
    restoreBytes(log, file, 0, bytes);
    return bytes;
  }

  async function lastBytes(file: TrackedFile): Promise<Uint8Array | string> {
    if (file.result) return log.read(file.result);
    return await live(file, stateOf(file).size) ?? "it has changed since the run";
  }

  async function versionOf(file: TrackedFile | null, when: "before" | "after"): Promise<Version | undefined> {
    if (!file || isFolder(file.first)) return undefined;

    const { mode, size } = when === "before" ? file.first : stateOf(file);
    if (file.target !== undefined) return { mode, bytes: new TextEncoder().encode(file.target).toBase64() };
    if (size > Math.min(MAX_SHOWN_FILE_BYTES, room)) return { mode, missing: "it is too large to show" };

    room -= size;
    const bytes = await (when === "before" ? firstBytes(file) : lastBytes(file));
    return typeof bytes === "string" ? { mode, missing: bytes } : { mode, bytes: bytes.toBase64() };
  }

  const files: ChangedFile[] = [];
  for (const { path, change, realPath } of log.changes.list()) {
    const { before, after } = log.changes.paths.get(realPath)!;
    files.push({ path, change, before: await versionOf(before, "before"), after: await versionOf(after, "after") });
  }
  return files;
}
