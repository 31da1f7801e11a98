/** Whole files through the file API, which is much faster than a session's lines of text. */

import type { FileSystem } from "@daytona/sdk";
import { Buffer } from "node:buffer";

/** A path travels in multipart fields and headers, which rewrite line ends, quotes, backslashes and outer spaces. */
export function survivesMultipart(path: string): boolean {
  return /^\/[^\p{Cc}"\\]*$/u.test(path) && path === path.trim();
}

export async function uploadFile(files: FileSystem, path: string, bytes: Uint8Array): Promise<boolean> {
  await files.uploadFile(Buffer.from(bytes), path);

  // On Deno, the SDK does not look at the answer to an upload.
  const { isDir, size } = await files.getFileDetails(path);
  return !isDir && size === bytes.length;
}

export async function downloadRange(
  files: FileSystem,
  path: string,
  { start, length }: { start: number; length: number },
  signal: AbortSignal,
): Promise<Uint8Array | undefined> {
  // A pipe would never end, and the files of /proc claim to be empty.
  const { mode, size } = await files.getFileDetails(path);
  if (!mode.startsWith("-") || size === 0) return undefined;

  const end = Math.min(start + length, size);
  const bytes = new Uint8Array(Math.max(0, end - start));
  if (bytes.length === 0) return bytes;

  // The API has no ranges: read from the top, and hang up after the last byte that is wanted.
  const hangUp = new AbortController();
  const stream = await files.downloadFileStream(path, { signal: AbortSignal.any([signal, hangUp.signal]) });
  let position = 0;

  for await (const chunk of stream as AsyncIterable<Uint8Array>) {
    const wanted = chunk.subarray(Math.max(0, start - position), Math.max(0, end - position));
    bytes.set(wanted, Math.min(Math.max(0, position - start), bytes.length));
    position += chunk.length;

    if (position >= end && end < size) {
      hangUp.abort();
      break;
    }
  }

  return position >= end ? bytes : undefined;
}
