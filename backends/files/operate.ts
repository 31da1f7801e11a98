import { type FileAnswer, type FileOperation, type FileStat, FileType } from "../../runtime/sandbox/file_operations.ts";
import { errnoOf } from "./file_error.ts";
import { writeAtomically } from "./write_atomically.ts";

const OWNER_WRITES = 0o200;

/** Carries out one operation of a script's file system on this machine. */
export async function operate(operation: FileOperation, signal?: AbortSignal): Promise<FileAnswer> {
  try {
    return await perform(operation, signal) ?? null;
  } catch (error) {
    signal?.throwIfAborted();
    return { errno: error instanceof Deno.errors.NotCapable ? "EACCES" : errnoOf(error) || "EIO" };
  }
}

async function perform(operation: FileOperation, signal?: AbortSignal): Promise<FileAnswer | void> {
  const { path } = operation;

  switch (operation.op) {
    case "stat":
      return statOf(Deno.statSync(path));
    case "lstat":
      return statOf(Deno.lstatSync(path));
    case "readlink":
      return { target: Deno.readLinkSync(path) };
    case "list":
      return { entries: Array.from(Deno.readDirSync(path), (entry): [string, number] => [entry.name, typeOf(entry)]) };
    case "read":
      return read(operation);
    case "prepare":
      return prepare(operation);
    case "write":
    case "append":
      return await write(path, Uint8Array.fromBase64(operation.data), { append: operation.op === "append", signal });
    case "mkdir":
      return Deno.mkdirSync(path, { mode: operation.mode });
    case "rmdir":
      return Deno.lstatSync(path).isDirectory ? Deno.removeSync(path) : { errno: "ENOTDIR" };
    case "unlink":
      return Deno.lstatSync(path).isDirectory ? { errno: "EISDIR" } : Deno.removeSync(path);
    case "rename":
      return Deno.renameSync(path, operation.to);
    case "chmod":
      return Deno.chmodSync(path, operation.mode);
    case "utime": {
      const old = statOf(Deno.statSync(path));
      return Deno.utimeSync(path, new Date(operation.atime ?? old.atime), new Date(operation.mtime ?? old.mtime));
    }
  }
}

function read({ path, start, length }: FileOperation & { op: "read" }): FileAnswer {
  const info = refuseSpecial(Deno.statSync(path));
  if (info.isDirectory) return { ...statOf(info), data: "" };

  const bytes = new Uint8Array(Math.max(0, Math.min(length, info.size - start)));
  using file = Deno.openSync(path);
  if (start > 0) file.seekSync(start, Deno.SeekMode.Start);

  let filled = 0;
  for (let count: number | null = 0; count !== null && filled < bytes.length; filled += count ?? 0) {
    count = file.readSync(bytes.subarray(filled));
  }
  return { ...statOf(info), data: bytes.subarray(0, filled).toBase64() };
}

async function write(
  path: string,
  bytes: Uint8Array,
  { append, signal }: { append: boolean; signal?: AbortSignal },
): Promise<FileStat> {
  try {
    if (append) writeInPlace(path, bytes, { append });
    else await writeAtomically(path, { bytes }, signal);
  } catch (error) {
    if (!(error instanceof Deno.errors.PermissionDenied)) throw error;

    // The script has the file open, and that would outlast a read-only mode, and need no draft in its folder.
    const mode = Deno.statSync(path).mode! & 0o7777;
    using restore = new DisposableStack();

    if (!(mode & OWNER_WRITES)) {
      Deno.chmodSync(path, mode | OWNER_WRITES);
      restore.defer(() => Deno.chmodSync(path, mode));
    }
    writeInPlace(path, bytes, { append });
  }
  return statOf(Deno.statSync(path));
}

function writeInPlace(path: string, bytes: Uint8Array, { append }: { append: boolean }): void {
  refuseSpecial(Deno.statSync(path));
  Deno.writeFileSync(path, bytes, { append, create: false });
}

function prepare({ path, create, exclusive, mode }: FileOperation & { op: "prepare" }): FileStat {
  try {
    refuseSpecial(Deno.statSync(path));
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }

  using file = Deno.openSync(path, { write: true, create, createNew: exclusive, mode });
  return statOf(file.statSync());
}

/** Opening a pipe or a device can wait for ever. */
function refuseSpecial(info: Deno.FileInfo): Deno.FileInfo {
  if (info.isFile || info.isDirectory) return info;
  throw Object.assign(new Error("not a regular file"), { code: "ENXIO" });
}

function typeOf({ isSymlink, isDirectory }: Deno.DirEntry): number {
  if (isSymlink) return FileType.link;
  return isDirectory ? FileType.folder : FileType.file;
}

function statOf(info: Deno.FileInfo): FileStat {
  return {
    mode: info.mode ?? 0,
    size: info.size,
    ino: info.ino ?? 0,
    nlink: info.nlink ?? 1,
    uid: info.uid ?? 0,
    gid: info.gid ?? 0,
    atime: Number(info.atime),
    mtime: Number(info.mtime),
    ctime: Number(info.ctime),
  };
}
