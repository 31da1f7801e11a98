import assert from "node:assert/strict";
import * as fc from "fast-check";
import { testRuntime } from "../../support/runtime.ts";
import { simpleTool } from "../../support/tools.ts";

const ODD_STRINGS = ["", "\0", "a\0b", "\ud83d", "\ude00\ud83d", "\ufeffa", "\u2028", '\\"', "1234567890123456789"];
const ODD_KEYS = ["__proto__", "constructor", "toJSON", "then", "length", "error", "0"];
const ODD_NUMBERS = [0, -0, 1e308, -1e308, 5e-324, 1e20, 1e21, 2 ** 53, 2 ** 53 - 1, 0.1 + 0.2];

const codeUnit = fc.integer({ min: 0, max: 0xffff }).map((unit) => String.fromCharCode(unit));
const text = fc.oneof(fc.constantFrom(...ODD_STRINGS), fc.string({ unit: codeUnit }), fc.string({ unit: "grapheme" }));
const bigInteger = fc.tuple(fc.constantFrom(1n, -1n), fc.bigInt({ min: 2n ** 53n, max: 10n ** 400n }))
  .map(([sign, size]) => sign * size);
const number = fc.oneof(fc.constantFrom(...ODD_NUMBERS), fc.double({ noNaN: true, noDefaultInfinity: true }));

const { object } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(null, true, false), text, number, bigInteger, tie("nested")),
  nested: fc.oneof(fc.array(tie("value"), { maxLength: 4 }), tie("object")),
  object: fc.array(fc.tuple(fc.oneof(fc.constantFrom(...ODD_KEYS), text), tie("value")), { maxLength: 5 })
    .map(Object.fromEntries),
}));

const EXAMPLES = [
  Object.fromEntries(ODD_KEYS.map((key) => [key, Object.fromEntries([[key, 1]])])),
  { strings: ODD_STRINGS, numbers: ODD_NUMBERS, huge: 7n ** 9000n },
  { alone: -0 },
];

/** A value as nested lists, so that a comparison also sees the order of keys. */
function ordered(value) {
  if (typeof value !== "object" || value === null) return value;
  return [Array.isArray(value), ...Object.entries(value).map(([key, item]) => [key, ordered(item)])];
}

const SCRIPTS = {
  python: `[inputs, _call_tool("swap", inputs)]`,
  javascript: `[inputs, await _call_tool("swap", inputs)]`,
};

for (const [language, code] of Object.entries(SCRIPTS)) {
  Deno.test(`${language}: any JSON crosses unchanged, as inputs, arguments, a tool's result and the run's`, async () => {
    let answer, received;
    const swap = simpleTool("swap", (args) => {
      received = args;
      return answer;
    });
    await using t = await testRuntime({ tools: [swap] });

    const crosses = fc.asyncProperty(object, object, async (inputs, toolResult) => {
      answer = toolResult;
      const { error, result } = await t.runtime.execute({ code, language, inputs });

      assert.equal(error, null);
      assert.deepEqual(ordered(received), ordered(inputs));
      assert.deepEqual(ordered(result), ordered([inputs, toolResult]));
    });
    await fc.assert(crosses, { seed: 5, numRuns: 300, examples: EXAMPLES.map((example) => [example, example]) });
  });
}
