import { Buffer } from "node:buffer";
import { promisify } from "node:util";
import type { SFTPWrapper } from "ssh2";

const BLOCK = 128 * 1024;

/** Enough requests under way to fill a channel's window, so that the distance to the server does not set the pace. */
const PARALLEL_REQUESTS = 16;

export async function upload(sftp: SFTPWrapper, path: string, bytes: Uint8Array): Promise<true> {
  const source = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const write = promisify(sftp.write.bind(sftp));
  const handle = await open(sftp, path, "w");

  await inBlocks(source.length, (start, end) => write(handle, source, start, end - start, start));
  await promisify(sftp.close.bind(sftp))(handle);
  return true;
}

export async function download(
  sftp: SFTPWrapper,
  path: string,
  range: { start: number; length: number },
): Promise<Uint8Array | undefined> {
  // Opening a pipe would block, and the files of /proc have content but no size.
  const stats = await promisify(sftp.stat.bind(sftp))(path);
  if (!stats.isFile() || stats.size === 0) return undefined;

  const bytes = new Uint8Array(Math.max(0, Math.min(range.length, stats.size - range.start)));
  const target = Buffer.from(bytes.buffer);
  const read = promisify(sftp.read.bind(sftp));
  const handle = await open(sftp, path, "r");
  let length = bytes.length;

  await inBlocks(bytes.length, async (start, end) => {
    for (let at = start; at < Math.min(end, length);) {
      const count = await read(handle, target, at, end - at, range.start + at);
      if (count === 0) length = Math.min(length, at);
      at += count;
    }
  });
  return bytes.subarray(0, length);
}

function open(sftp: SFTPWrapper, path: string, mode: "r" | "w"): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    sftp.open(path, mode, (error, handle) => error ? reject(error) : resolve(handle));
  });
}

async function inBlocks(size: number, transfer: (start: number, end: number) => Promise<unknown>): Promise<void> {
  let next = 0;

  async function lane(): Promise<void> {
    while (next < size) {
      const start = next;
      next = Math.min(size, start + BLOCK);
      await transfer(start, next);
    }
  }
  await Promise.all(Array.from({ length: PARALLEL_REQUESTS }, lane));
}
