import assert from "node:assert/strict";
import * as fc from "fast-check";
import { CappedOutput } from "../../../runtime/lib/capped_output.ts";

const bytesOf = (text) => new TextEncoder().encode(text);

Deno.test("CappedOutput keeps all that fits, or else whole characters from both ends and a true count", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "中", "🙂", "\ufeff"), maxLength: 300, size: "max" });

  const property = fc.property(
    text,
    fc.integer({ min: 100, max: 400 }),
    fc.integer({ min: 1, max: 500 }),
    (all, cap, step) => {
      const bytes = bytesOf(all);
      const output = new CappedOutput(cap);
      for (let at = 0; at < bytes.length; at += step) output.write(bytes.subarray(at, at + step));

      assert.equal(output.truncated, bytes.length > cap);
      if (!output.truncated) return assert.equal(output.text(), all);

      const [head, dropped, tail] = output.text().split(/\n\[output truncated: (\d+) bytes dropped\]\n/);
      assert.ok(head !== "" && all.startsWith(head) && tail !== "" && all.endsWith(tail));
      assert.equal(bytesOf(head + tail).length + Number(dropped), bytes.length);
      assert.ok(bytesOf(output.text()).length <= cap);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
