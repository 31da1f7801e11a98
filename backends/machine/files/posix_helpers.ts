import { dirname, join } from "node:path";
import { FileType, MAX_TRANSFER_BYTES, type Stat } from "../../../runtime/sandbox/file_protocol.ts";
import { type Posix, PosixError } from "./posix.ts";

type Typed = Pick<Stat, "mode"> | null | undefined;

export const isFile = (stat: Typed): boolean => hasType(stat, FileType.file);
export const isFolder = (stat: Typed): boolean => hasType(stat, FileType.folder);
export const isLink = (stat: Typed): boolean => hasType(stat, FileType.link);

function hasType(stat: Typed, type: number): boolean {
  return ((stat?.mode ?? 0) & FileType.mask) === type;
}

/** Tells one file from every other. An inode's number alone is given out again as soon as its file is removed. */
export function identityOf({ dev, ino, birthtime }: Stat): string {
  return `${dev}:${ino}:${birthtime}`;
}

/** Gives `undefined` if the work fails with one of these errors; or, if none is named, with any of the system's. */
export async function unless<Value>(codes: readonly string[], work: () => Value): Promise<Awaited<Value> | undefined> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof PosixError && (codes.length === 0 || codes.includes(error.code))) return undefined;
    throw error;
  }
}

export function lstatIfPresent(posix: Posix, path: string): Promise<Stat | undefined> {
  return unless(["ENOENT", "ENOTDIR"], () => posix.lstat(path));
}

/** For a path that was real when it was recorded. If a folder above it has since become a link, nothing is there. */
export async function lstatRecorded(posix: Posix, path: string): Promise<Stat | undefined> {
  return await isBelowLink(posix, path) ? undefined : await lstatIfPresent(posix, path);
}

export async function isBelowLink(posix: Posix, path: string): Promise<boolean> {
  return await unless(["ELOOP"], () => posix.realPath(dirname(path))) !== dirname(path);
}

/** Every path below a folder, each before those below it. Folders that are `skipped`, or unreadable, are not entered. */
export async function* pathsBelow(
  posix: Posix,
  folder: string,
  isSkipped: (path: string) => boolean = () => false,
): AsyncGenerator<[path: string, type: number]> {
  const folders = [folder];

  for (const next of folders) {
    for (const [name, type] of await unless(["ENOENT", "ENOTDIR", "EACCES"], () => posix.list(next)) ?? []) {
      const path = join(next, name);
      if (isSkipped(path)) continue;

      yield [path, type];
      if (type === FileType.folder) folders.push(path);
    }
  }
}

export async function writeAll(posix: Posix, fd: number, position: number, bytes: Uint8Array): Promise<void> {
  for (let at = 0; at < bytes.length;) {
    at += await posix.write(fd, position + at, bytes.subarray(at, at + MAX_TRANSFER_BYTES));
  }
}

export interface OpenedFile extends AsyncDisposable {
  readonly fd: number;
}

/** Opens a file for an `await using`. */
export async function openFile(posix: Posix, ...how: Parameters<Posix["open"]>): Promise<OpenedFile> {
  const fd = await posix.open(...how);
  return { fd, [Symbol.asyncDispose]: async () => await posix.close(fd) };
}
