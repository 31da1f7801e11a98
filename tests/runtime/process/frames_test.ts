import assert from "node:assert/strict";
import * as fc from "fast-check";
import { encodeFrame, FrameDecoder } from "../../../runtime/process/frames.ts";

Deno.test("FrameDecoder finds the same frames wherever the stream is cut", async () => {
  const frame = fc.record({
    kind: fc.nat(255),
    id: fc.nat(2 ** 32 - 1),
    payload: fc.uint8Array({ maxLength: 40 }),
  }, { noNullPrototype: true });

  const property = fc.property(fc.array(frame), fc.integer({ min: 1, max: 60 }), (frames, step) => {
    const stream = Uint8Array.from(frames.flatMap(({ kind, id, payload }) => [...encodeFrame(kind, id, payload)]));
    const decoder = new FrameDecoder(40);

    const found = [];
    for (let at = 0; at < stream.length; at += step) found.push(...decoder.push(stream.slice(at, at + step)));
    assert.deepEqual(found, frames);
  });
  await fc.assert(property, { seed: 1 });
});

Deno.test("FrameDecoder refuses an oversized frame from its header alone", () => {
  const header = encodeFrame(1, 1, new Uint8Array(41)).slice(0, 9);
  assert.throws(() => [...new FrameDecoder(40).push(header)], /41 bytes is over the limit/);
});
