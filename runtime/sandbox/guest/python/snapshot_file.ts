/** A snapshot on disk is an archive: its layout, its header, and then its parts, each named by its address. */

import { type Archive, encodeArchive, type Extent } from "./archive.ts";
import type { Snapshot, StoredSnapshot } from "./pyodide.ts";

export function encodeSnapshot({ header, memoryBytes, parts }: Snapshot): Uint8Array {
  return encodeArchive(
    new Map([
      ["layout", new TextEncoder().encode(JSON.stringify({ memoryBytes }))],
      ["header", header],
      ...parts.map(({ start, bytes }) => [String(start), bytes] as const),
    ]),
  );
}

/** The parts are read straight into the interpreter's memory, so the archive must stay open until then. */
export function readSnapshot(archive: Archive): StoredSnapshot {
  const { layout, header, ...parts } = Object.fromEntries(archive.list());

  function readWhole(extent: Extent): Uint8Array {
    const bytes = new Uint8Array(extent[1]);
    archive.read(extent, 0, bytes);
    return bytes;
  }

  return {
    ...JSON.parse(new TextDecoder().decode(readWhole(layout!))),
    header: readWhole(header!),
    copyTo(memory: Uint8Array) {
      for (const [start, extent] of Object.entries(parts)) archive.read(extent, 0, memory.subarray(Number(start)));
    },
  };
}
