import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { FrameDecoder } from "../../runtime/process/frames.ts";
import { fuzz } from "./fuzz.ts";

const MAX_PAYLOAD = 6;

/** The format, read in the plainest way. */
function reference(bytes) {
  if (bytes.length < 9) return [];

  const end = 9 + bytes.readUInt32LE(5);
  if (end - 9 > MAX_PAYLOAD) return ["RangeError"];
  if (bytes.length < end) return [];

  const frame = { kind: bytes[0], id: bytes.readUInt32LE(1), payload: Uint8Array.from(bytes.subarray(9, end)) };
  return [frame, ...reference(bytes.subarray(end))];
}

const header = fc.tuple(fc.uint8Array({ minLength: 5, maxLength: 5 }), fc.nat(MAX_PAYLOAD + 1));
const nearFrame = fc.tuple(header, fc.nat(255)).map(([[start, size], fill]) => [
  ...[...start, size, 0, 0, 0],
  ...Array(size).fill(fill),
]);
const piece = fc.oneof({ arbitrary: nearFrame, weight: 8 }, fc.array(fc.constantFrom(0, 0, 1, 128, 255)));
const stream = fc.array(piece).map((pieces) => Buffer.from(pieces.flat()));

fuzz("any bytes give the same frames and refusal, in any cuts of a reused buffer", 300, stream, fc.array(fc.nat(20)), (
  bytes,
  cuts,
) => {
  const decoder = new FrameDecoder(MAX_PAYLOAD);
  const found = [];

  try {
    let at = 0;
    for (const length of [...cuts, bytes.length]) {
      const chunk = Uint8Array.from(bytes.subarray(at, at += length));
      for (const frame of decoder.push(chunk)) found.push(frame);
      chunk.fill(0xee);
    }
  } catch (error) {
    found.push(error.name);
  }
  assert.deepEqual(found, reference(bytes));
});
