import { decodeHeader, type Frame, HEADER_BYTES } from "../../../../runtime/process/frames.ts";

/** Reads fewer bytes than `length` only at the end of the file. */
export type ReadAt = (position: number, length: number) => Uint8Array;

/** A frame in a file. Its payload is read when it is asked for. */
export interface StoredFrame extends Omit<Frame, "payload"> {
  /** Where its payload starts. */
  position: number;
  length: number;
}

/** The whole frames of a file. A process that was killed as it wrote may have left part of one after them. */
export function* framesIn(read: ReadAt, size: number): Generator<StoredFrame> {
  for (let at = 0; at + HEADER_BYTES <= size;) {
    const { kind, id, length } = decodeHeader(read(at, HEADER_BYTES));
    const position = at + HEADER_BYTES;

    // After a loss of power, the end of a file can be zeros.
    at = position + length;
    if (at > size || kind === 0) return;
    yield { kind, id, position, length };
  }
}
