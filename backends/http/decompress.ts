import { once } from "node:events";
import { pipeline, type Readable, type Transform } from "node:stream";
import zlib from "node:zlib";

const { BROTLI_OPERATION_FLUSH, Z_SYNC_FLUSH, ZSTD_e_flush } = zlib.constants;

/** An empty or unfinished stream is taken as far as it goes, as browsers take it. */
const DECODERS = new Map<string, (firstByte: number) => Transform>([
  ["gzip", unzip],
  ["x-gzip", unzip],
  ["deflate", (firstByte) => isWrapped(firstByte) ? unzip() : zlib.createInflateRaw({ finishFlush: Z_SYNC_FLUSH })],
  ["br", () => zlib.createBrotliDecompress({ finishFlush: BROTLI_OPERATION_FLUSH })],
  ["zstd", () => zlib.createZstdDecompress({ finishFlush: ZSTD_e_flush })],
]);

/** A body without its `Content-Encoding`, or `undefined` if that is none that is known. */
export async function decompress(body: Readable, coding: string): Promise<Readable | undefined> {
  const decoderFor = DECODERS.get(coding.toLowerCase());
  return decoderFor && pipeline(body, decoderFor(await firstByteOf(body)), () => {});
}

function unzip(): Transform {
  return zlib.createUnzip({ finishFlush: Z_SYNC_FLUSH });
}

/** Some servers' `deflate` has no wrapper. That of gzip starts with 0x1f, and that of zlib with the method 8. */
function isWrapped(firstByte: number): boolean {
  return firstByte === 0x1f || (firstByte & 0x0f) === 8;
}

/** The byte is left in the stream. An empty one gives 0. */
async function firstByteOf(body: Readable): Promise<number> {
  await Promise.race([once(body, "readable"), once(body, "close")]);

  const start: Uint8Array | null = body.read();
  if (start) body.unshift(start);
  return start?.[0] ?? 0;
}
