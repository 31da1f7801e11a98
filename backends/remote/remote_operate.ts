import { type FileAnswer, type FileOperation, type FileStat, FileType } from "../../runtime/sandbox/file_operations.ts";
import { listTree, parseStat, readPart, request, shell, SystemError, typeOf, writeWhole } from "./file_requests.ts";
import type { Link } from "./link.ts";

const TYPE_BITS = { directory: FileType.folder, symlink: FileType.link, file: FileType.file, other: FileType.file };

/** Carries out one operation of a script's file system on another machine. */
export async function remoteOperate(link: Link, operation: FileOperation, signal?: AbortSignal): Promise<FileAnswer> {
  try {
    return await perform(link, operation, signal);
  } catch (error) {
    if (error instanceof SystemError) return { errno: error.code };
    throw error;
  }
}

async function perform(link: Link, operation: FileOperation, signal?: AbortSignal): Promise<FileAnswer> {
  const { path } = operation;
  const run = (text: string) => request(link, text, { signal });
  const done = (text: string) => run(text).then(() => null);

  switch (operation.op) {
    case "stat":
      return parseStat(await run(shell`describe -L -- ${path}`));
    case "lstat":
      return parseStat(await run(shell`describe -- ${path}`));
    case "readlink": {
      const check = shell`describe -- ${path} >/dev/null || exit; [[ -L ${path} ]] || fail 'Invalid argument'`;
      return { target: (await run(`${check}; ${shell`readlink -- ${path}`}`)).toString().slice(0, -1) };
    }
    case "list": {
      const { entries } = await listTree(link, path, { depth: 1, maxEntries: 2 ** 31 }, signal);
      return { entries: entries.map(({ path, type }) => [path, TYPE_BITS[type]]) };
    }
    case "read": {
      const { stat, bytes } = await readPart(link, path, operation, signal);
      return typeOf(stat.mode) === "other" ? { errno: "ENXIO" } : { ...stat, data: bytes.toBase64() };
    }
    case "prepare": {
      const unlessExclusive = operation.create ? "create" : "open";
      const how = operation.exclusive ? "exclusive" : unlessExclusive;
      return parseStat(await run(shell`prepare ${path} ${operation.mode.toString(8)} ${how}`));
    }
    case "write":
    case "append":
      return await write(link, operation, signal);
    case "mkdir":
      return done(shell`restrict ${operation.mode.toString(8)}; mkdir -- ${path}`);
    case "rmdir":
      return done(shell`rmdir -- ${path}`);
    case "unlink":
      return done(shell`unlink ${path}`);
    case "rename": {
      const { to } = operation;
      const isSameFile = shell`[[ ${path} -ef ${to} && ! -L ${path} && ! -L ${to} ]]`;
      return done(`${isSameFile} || ${shell`mv -fT -- ${path} ${to}`}`);
    }
    case "chmod":
      return done(shell`chmod -- ${operation.mode.toString(8)} ${path}`);
    case "utime": {
      const touches = [...touch(path, "-a", operation.atime), ...touch(path, "-m", operation.mtime)];
      return done([shell`describe -L -- ${path}`, ...touches].join(" && "));
    }
  }
}

async function write(
  link: Link,
  { op, path, data }: FileOperation & { op: "write" | "append" },
  signal?: AbortSignal,
): Promise<FileStat> {
  const bytes = Uint8Array.fromBase64(data);

  try {
    if (op === "write") return (await writeWhole(link, path, { bytes }, signal)).stat;
  } catch (error) {
    if (!(error instanceof SystemError && error.code === "EACCES")) throw error;
  }
  return parseStat(await request(link, shell`write_opened ${path} ${op}`, { signal, input: bytes }));
}

function touch(path: string, flag: "-a" | "-m", milliseconds: number | null): string[] {
  if (milliseconds === null) return [];
  const at = (seconds: number) => shell`touch -c ${flag} -d @${seconds} -- ${path}`;

  // Busybox takes no fraction.
  return [`{ ${at(milliseconds / 1000)} 2>/dev/null || ${at(Math.floor(milliseconds / 1000))}; }`];
}
