import type { Buffer } from "node:buffer";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { quote } from "../../../runtime/lib/shell.ts";
import { FileType, type Stat } from "../../../runtime/sandbox/file_protocol.ts";
import type { FileBackend, FileEntry, Listing } from "../files/file_backend.ts";
import { fileError, requireRegularFile } from "../files/file_error.ts";
import type { RemoteConnection, RunOptions } from "./connection.ts";

/** The files of another machine, as its shell sees them. */
export function remoteFiles(connection: RemoteConnection): FileBackend {
  return {
    realPath: (path, { signal } = {}) =>
      attempt("read", path, async () => (await realPaths(connection, [path], signal))[0]!),

    read: (path, { start = 0, maxBytes: length }, { signal } = {}) =>
      attempt("read", path, async () => {
        const { stat: { mode, size }, bytes } = await readPart(connection, path, { start, length }, signal);
        requireRegularFile({ isFile: typeOf(mode) === "file", isDirectory: typeOf(mode) === "directory" }, path);

        // There may be more than `stat` said, as in a growing log or under /proc.
        return { bytes, size: bytes.length === 0 ? size : Math.max(size, start + bytes.length), mode: mode & 0o7777 };
      }),

    write: (path, file, { signal } = {}) => attempt("write", path, () => writeWhole(connection, path, file, signal)),

    remove: (path, { signal } = {}) =>
      attempt("remove", path, async () => {
        const text = shell`if [[ -d ${path} && ! -L ${path} ]]; then rmdir -- ${path}; else unlink ${path}; fi`;
        await request(connection, text, { signal });
      }),

    list: (path, limits, { signal } = {}) =>
      attempt("list", path, () =>
        listTree(connection, path, limits, signal).catch(async (error) => {
          if (error.code !== "ENOTDIR") throw error;

          await request(connection, shell`describe -L -- ${path}`, { signal });
          throw new ToolError("failed", `${path} is not a folder. Call read_file to read it.`);
        })),
  };
}

async function attempt<Result>(
  action: Parameters<typeof fileError>[1],
  path: string,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof SystemError)) throw error;

    const isDirectory = error.code === "EISDIR";
    if (isDirectory || error.code === "ENXIO") requireRegularFile({ isFile: false, isDirectory }, path);
    throw fileError(error, action, path);
  }
}

/** From this size, a provider's file transfer is worth its extra round trips. */
const BULK_BYTES = MIB;

/** A message may quote a file's name, so only its end counts. */
const ERRNOS = Object.entries({
  ENOENT: /No such file or directory$/i,
  EACCES: /Permission denied$/,
  EPERM: /Operation not permitted$/,
  EEXIST: /File exists$|cannot overwrite existing file$/,
  ENOTDIR: /Not a directory$|^mv: can(not|'t) overwrite non-directory/i,
  EISDIR: /Is a directory$|^mv: can(not|'t) overwrite directory/i,
  ENOTEMPTY: /Directory not empty$/,
  ELOOP: /symbolic links$|Symbolic link loop$/,
  ENAMETOOLONG: /name too long$/,
  ENOSPC: /No space left on device$|quota exceeded$/i,
  EROFS: /Read-only file system$/,
  ENXIO: /No such device or address$/,
  EXDEV: /cross-device link$/i,
  EBUSY: /resource busy$/i,
  ETXTBSY: /Text file busy$/,
  EFBIG: /File too large$/,
  EMFILE: /Too many open files$|No file descriptors available$/,
  EMLINK: /Too many links$/,
  ENOTSUP: /not supported$/i,
  EINVAL: /Invalid argument$|^mv: cannot move .* to a subdirectory of itself/s,
});

type FileStat = Pick<Stat, "mode" | "size">;

/** An error of the machine's file system, as opposed to one of the connection. */
export class SystemError extends Error {
  readonly code: string;

  constructor(output: string) {
    super(output.trim().replace(/^bash: (line \d+: )?/, "") || "it failed with no error message");
    this.code = ERRNOS.find(([, words]) => words.test(this.message))?.[0] ?? "EIO";
  }
}

/** A template tag for shell text that quotes each argument. */
export function shell(parts: TemplateStringsArray, ...words: (string | number)[]): string {
  return String.raw({ raw: parts }, ...words.map((word) => quote(String(word))));
}

export async function request(connection: RemoteConnection, text: string, options: RunOptions): Promise<Buffer> {
  const { stdout, stderr, status } = await connection.run(text, options);
  if (status !== 0) throw new SystemError(stderr);
  return stdout;
}

export async function realPaths(
  connection: RemoteConnection,
  paths: readonly string[],
  signal?: AbortSignal,
): Promise<string[]> {
  const answer = await request(connection, `real_paths ${paths.map(quote).join(" ")}`, { signal });
  return answer.toString().split("\0").slice(0, -1);
}

function parseStat(line: Buffer): FileStat {
  const [mode = "", size] = line.toString().trim().split("|");
  return { mode: parseInt(mode, 16), size: Number(size) };
}

function typeOf(mode: number): FileEntry["type"] {
  const types = { [FileType.file]: "file", [FileType.folder]: "directory", [FileType.link]: "symlink" } as const;
  return types[(mode & FileType.mask) as keyof typeof types] ?? "other";
}

/** Reads a range of a file. `bytes` is empty unless it is a regular file. */
async function readPart(
  connection: RemoteConnection,
  path: string,
  { start, length }: { start: number; length: number },
  signal = new AbortController().signal,
): Promise<{ stat: FileStat; bytes: Uint8Array }> {
  async function read(limit: number): Promise<{ stat: FileStat; bytes: Uint8Array }> {
    const isSlow = limit > BULK_BYTES;
    const answer = await request(connection, shell`read_part ${path} ${start} ${length} ${limit}`, { signal, isSlow });

    const lineEnd = answer.indexOf("\n");
    return { stat: parseStat(answer.subarray(0, lineEnd)), bytes: new Uint8Array(answer.subarray(lineEnd + 1)) };
  }

  const small = await read(BULK_BYTES);
  const { stat } = small;
  const wanted = Math.min(length, stat.size - start);
  if (wanted <= BULK_BYTES || typeOf(stat.mode) !== "file") return small;

  const bytes = await connection.transport.download?.(path, { start, length: wanted }, signal);
  return bytes ? { stat, bytes } : await read(length);
}

async function writeWhole(
  connection: RemoteConnection,
  path: string,
  { bytes, mode }: { bytes: Uint8Array; mode?: number },
  signal = new AbortController().signal,
): Promise<{ createdFolders: string[] }> {
  const write = shell`write_file ${path} ${bytes.length} ${mode === undefined ? "" : (mode & 0o7777).toString(8)}`;

  const answer = await viaUpload(connection, write, bytes, signal) ??
    await request(connection, write, { signal, input: bytes });
  return { createdFolders: answer.toString().split("\0").slice(0, -1).reverse() };
}

async function viaUpload(
  connection: RemoteConnection,
  text: string,
  bytes: Uint8Array,
  signal: AbortSignal,
): Promise<Buffer | undefined> {
  if (!connection.transport.upload || bytes.length <= BULK_BYTES) return undefined;

  const { stdout, status } = await connection.run("mktemp -d", { signal });
  if (status !== 0) return undefined;

  const folder = stdout.toString().trim();
  try {
    if (!await connection.transport.upload(`${folder}/content`, bytes, signal)) return undefined;
    return await request(connection, `${text} <${quote(`${folder}/content`)}`, { signal, isSlow: true });
  } finally {
    await connection.run(shell`rm -f -- ${folder}/content; rmdir -- ${folder}`).catch(() => {});
  }
}

async function listTree(
  connection: RemoteConnection,
  path: string,
  { depth = Number.MAX_SAFE_INTEGER, maxEntries }: { depth?: number; maxEntries: number },
  signal?: AbortSignal,
): Promise<Listing> {
  const answer = await request(connection, shell`list_tree ${path} ${depth} ${maxEntries}`, {
    signal,
    isSlow: depth > 1,
  });
  const fields = answer.toString().split("\0");
  const listing: Listing = { entries: [], truncated: false, unreadable: [] };

  for (let at = 0; at + 1 < fields.length; at += 2) {
    const [folder = "", lines = ""] = fields.slice(at, at + 2);
    if (lines === "unreadable") listing.unreadable.push(folder.slice(0, -1));

    for (const [, hex = "", size, name] of lines.matchAll(/([\da-f]+) (\d+) \.\/([^/]+)\/\n/g)) {
      if (listing.entries.length === maxEntries) return { ...listing, truncated: true };

      const type = typeOf(parseInt(hex, 16));
      listing.entries.push({ path: folder + name, type, size: type === "file" ? Number(size) : 0 });
    }
  }
  return listing;
}
