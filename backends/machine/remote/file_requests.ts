/** The host's half of `files.sh`. */

import type { Buffer } from "node:buffer";
import { MIB } from "../../../runtime/lib/limits.ts";
import { quote } from "../../../runtime/lib/shell.ts";
import { FileType, type Stat } from "../../../runtime/sandbox/file_protocol.ts";
import type { FileEntry, Listing } from "../files/file_backend.ts";
import type { RemoteConnection, RunOptions } from "./connection.ts";

/** From this size, a provider's own way to move a file is worth its extra round trips. */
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

/** A failure of the machine's file system, as opposed to one of the link. */
export class SystemError extends Error {
  readonly code: string;

  constructor(said: string) {
    super(said.trim().replace(/^bash: (line \d+: )?/, "") || "it failed without a word");
    this.code = ERRNOS.find(([, words]) => words.test(this.message))?.[0] ?? "EIO";
  }
}

/** Each argument is one word, whatever it holds. */
export function shell(parts: TemplateStringsArray, ...words: (string | number)[]): string {
  return String.raw({ raw: parts }, ...words.map((word) => quote(String(word))));
}

export async function request(link: RemoteConnection, text: string, options: RunOptions): Promise<Buffer> {
  const { stdout, stderr, status } = await link.run(text, options);
  if (status !== 0) throw new SystemError(stderr);
  return stdout;
}

export async function realPaths(
  link: RemoteConnection,
  paths: readonly string[],
  signal?: AbortSignal,
): Promise<string[]> {
  const answer = await request(link, `real_paths ${paths.map(quote).join(" ")}`, { signal });
  return answer.toString().split("\0").slice(0, -1);
}

function parseStat(line: Buffer): FileStat {
  const [mode = "", size] = line.toString().trim().split("|");
  return { mode: parseInt(mode, 16), size: Number(size) };
}

export function typeOf(mode: number): FileEntry["type"] {
  const types = { [FileType.file]: "file", [FileType.folder]: "directory", [FileType.link]: "symlink" } as const;
  return types[(mode & FileType.mask) as keyof typeof types] ?? "other";
}

/** There are no bytes unless it is a regular file. */
export async function readPart(
  link: RemoteConnection,
  path: string,
  { start, length }: { start: number; length: number },
  signal = new AbortController().signal,
): Promise<{ stat: FileStat; bytes: Uint8Array }> {
  async function read(limit: number): Promise<{ stat: FileStat; bytes: Uint8Array }> {
    const isSlow = limit > BULK_BYTES;
    const answer = await request(link, shell`read_part ${path} ${start} ${length} ${limit}`, { signal, isSlow });

    const lineEnd = answer.indexOf("\n");
    return { stat: parseStat(answer.subarray(0, lineEnd)), bytes: new Uint8Array(answer.subarray(lineEnd + 1)) };
  }

  const small = await read(BULK_BYTES);
  const { stat } = small;
  const wanted = Math.min(length, stat.size - start);
  if (wanted <= BULK_BYTES || typeOf(stat.mode) !== "file") return small;

  const bytes = await link.remote.download?.(path, { start, length: wanted }, signal);
  return bytes ? { stat, bytes } : await read(length);
}

export async function writeWhole(
  link: RemoteConnection,
  path: string,
  { bytes, mode }: { bytes: Uint8Array; mode?: number },
  signal = new AbortController().signal,
): Promise<{ createdFolders: string[] }> {
  const write = shell`write_file ${path} ${bytes.length} ${mode === undefined ? "" : (mode & 0o7777).toString(8)}`;

  const answer = await viaUpload(link, write, bytes, signal) ?? await request(link, write, { signal, input: bytes });
  return { createdFolders: answer.toString().split("\0").slice(0, -1).reverse() };
}

async function viaUpload(
  link: RemoteConnection,
  text: string,
  bytes: Uint8Array,
  signal: AbortSignal,
): Promise<Buffer | undefined> {
  if (!link.remote.upload || bytes.length <= BULK_BYTES) return undefined;

  const { stdout, status } = await link.run("mktemp -d", { signal });
  if (status !== 0) return undefined;

  const folder = stdout.toString().trim();
  try {
    if (!await link.remote.upload(`${folder}/content`, bytes, signal)) return undefined;
    return await request(link, `${text} <${quote(`${folder}/content`)}`, { signal, isSlow: true });
  } finally {
    await link.run(shell`rm -f -- ${folder}/content; rmdir -- ${folder}`).catch(() => {});
  }
}

export async function listTree(
  link: RemoteConnection,
  path: string,
  { depth = Number.MAX_SAFE_INTEGER, maxEntries }: { depth?: number; maxEntries: number },
  signal?: AbortSignal,
): Promise<Listing> {
  const answer = await request(link, shell`list_tree ${path} ${depth} ${maxEntries}`, { signal, isSlow: depth > 1 });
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
