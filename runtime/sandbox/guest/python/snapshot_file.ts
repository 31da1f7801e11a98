/** The body of a snapshot on disk: a line of JSON that gives the layout, the header, and the parts. */

import { bodyOf, matchesChecksum, withChecksum } from "../checksummed_file.ts";
import type { Snapshot } from "./pyodide.ts";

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
  return await withChecksum(await new Blob([`${JSON.stringify(layout)}\n`, ...pieces]).bytes());
}

export async function verifySnapshot(file: Uint8Array<ArrayBuffer>): Promise<void> {
  if (!await matchesChecksum(file)) throw new Error("The snapshot is damaged.");
}

/** The parts of the result are views of `file`. */
export function decodeSnapshot(file: Uint8Array): Snapshot {
  const body = bodyOf(file);
  let at = body.indexOf(NEWLINE) + 1;
  const layout: Layout = JSON.parse(new TextDecoder().decode(body.subarray(0, at)));
  const take = (length: number) => body.subarray(at, at += length);

  return {
    header: take(layout.headerBytes).slice(),
    memoryBytes: layout.memoryBytes,
    parts: layout.parts.map(({ start, length }) => ({ start, bytes: take(length) })),
  };
}
