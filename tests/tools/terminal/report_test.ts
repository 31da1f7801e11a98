import assert from "node:assert/strict";
import * as fc from "fast-check";
import { ReportFilter } from "../../../tools/terminal/report.ts";

Deno.test("frames are taken out of a stream wherever it is cut", () => {
  const noise = fc.string({ unit: fc.constantFrom("\x1e", "\x1eMA", "\n", "x", "é") });

  const separates = fc.property(noise, noise, noise, fc.integer({ min: 1, max: 40 }), (a, b, c, size) => {
    const stream = new TextEncoder().encode(`${a}\x1eMARKFone\n${b}\x1eMARKFtwo\n\x1eMARKF\n${c}`);
    const passed = [];
    const filter = new ReportFilter("MARK", (bytes) => passed.push(...bytes));

    for (let at = 0; at < stream.length; at += size) filter.write(stream.subarray(at, at + size));
    filter.end();

    assert.equal(new TextDecoder().decode(new Uint8Array(passed)), a + b + c);
    assert.deepEqual([...filter.reports], [["F", "onetwo"]]);
  });
  fc.assert(separates, { seed: 1 });
});
