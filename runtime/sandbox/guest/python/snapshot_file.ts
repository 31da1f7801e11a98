/** A snapshot on disk: a SHA-1 of all that follows, a line of JSON that gives the layout, the header, and the parts. */

import type { Snapshot } from "./pyodide.ts";

/** The checksum is there to catch damage, not forgery, so the fastest one will do. */
const CHECKSUM = "SHA-1";
const CHECKSUM_BYTES = 20;
const NEWLINE = 10;

interface Layout {
  headerBytes: number;
  memoryBytes: number;
  parts: { start: number; length: number }[];
}

export async function encodeSnapshot({ header, memoryBytes, parts }: Snapshot): Promise<Uint8Array> {
  const layout: Layout = {
    headerBytes: header.length,
    memoryBytes,
    parts: parts.map(({ start, bytes }) => ({ start, length: bytes.length })),
  };

  const pieces = [header, ...parts.map(({ bytes }) => bytes)].map((bytes) => bytes.slice());
  const body = await new Blob([`${JSON.stringify(layout)}\n`, ...pieces]).bytes();
  return await new Blob([await crypto.subtle.digest(CHECKSUM, body), body]).bytes();
}

export async function verifySnapshot(file: Uint8Array<ArrayBuffer>): Promise<void> {
  const checksum = new Uint8Array(await crypto.subtle.digest(CHECKSUM, file.subarray(CHECKSUM_BYTES)));
  if (checksum.toHex() !== file.subarray(0, CHECKSUM_BYTES).toHex()) throw new Error("The snapshot is damaged.");
}

/** The parts of the result are views of `file`. */
export function decodeSnapshot(file: Uint8Array): Snapshot {
  let at = file.indexOf(NEWLINE, CHECKSUM_BYTES) + 1;
  const layout: Layout = JSON.parse(new TextDecoder().decode(file.subarray(CHECKSUM_BYTES, at)));
  const take = (length: number) => file.subarray(at, at += length);

  return {
    header: take(layout.headerBytes).slice(),
    memoryBytes: layout.memoryBytes,
    parts: layout.parts.map(({ start, length }) => ({ start, bytes: take(length) })),
  };
}
