/** Finds and gathers the bytes in which two copies of a memory mapping differ. */

import { type ByteRun, scratchBytes } from "./file_protocol.ts";

/**
 * The runs of four-byte words that differ between two copies of the bytes at `position`. Words are compared whole
 * because SQLite's counters are four bytes long.
 */
export function differingRuns(a: Uint8Array, b: Uint8Array, position: number): ByteRun[] {
  const length = Math.min(a.length, b.length);
  const [wordsOfA, wordsOfB] = [wordsOf(a, length), wordsOf(b, length)];
  const runs: ByteRun[] = [];

  for (let word = 0; (word = nextDifference(wordsOfA, wordsOfB, word)) < wordsOfA.length;) {
    const start = 4 * word;
    while (word < wordsOfA.length && wordsOfA[word] !== wordsOfB[word]) word++;
    runs.push([position + start, Math.min(4 * word, length) - start]);
  }
  return runs;
}

/** Concatenates the bytes of the runs. `bytes` is a copy of the file starting at `position`. */
export function gatherRuns(bytes: Uint8Array, position: number, runs: ByteRun[]): Uint8Array {
  const gathered = scratchBytes(runs.reduce((sum, [, length]) => sum + length, 0));

  let at = 0;
  for (const [start, length] of runs) {
    gathered.set(bytes.subarray(start - position, start - position + length), at);
    at += length;
  }
  return gathered;
}

function nextDifference(a: Int32Array, b: Int32Array, from: number): number {
  let word = from;
  while (word < a.length && a[word] === b[word]) word++;
  return word;
}

/** A partial last word is padded with zeros. */
function wordsOf(bytes: Uint8Array, length: number): Int32Array {
  const count = Math.ceil(length / 4);
  if (bytes.byteOffset % 4 === 0 && length % 4 === 0) return new Int32Array(bytes.buffer, bytes.byteOffset, count);

  const aligned = scratchBytes(4 * count);
  aligned.set(bytes.subarray(0, length));
  return new Int32Array(aligned.buffer, aligned.byteOffset, count);
}
