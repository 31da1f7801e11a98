import assert from "node:assert/strict";
import * as fc from "fast-check";
import { fitResult } from "../../../runtime/apps/agent/fit_result.ts";
import { forRelay, parseJson, stringifyJson, stringifyWithoutSpelling } from "../../../runtime/lib/json.ts";

const NUMBERS = "0 -7 2.5 2.0 -0.0 10.00 1e3 1E+22 1e-400 1e400 0.30000000000000004 1234567890.00000001".split(" ");
const KEYS = ['"b"', '"2025"', '"2024"', '"0"', '"-1"', '"01"', '"4294967294"', '"__proto__"', '"toJSON"', '"\\\\"'];
const LEAVES = [...NUMBERS, "true", "false", "null", '"2.0"', '"\\"1\\": ["', '""'];

const { text } = fc.letrec((tie) => ({
  text: fc.oneof(
    fc.array(tie("value"), { maxLength: 4 }).map((items) => `[${items}]`),
    fc.uniqueArray(fc.tuple(fc.constantFrom(...KEYS), tie("value")), { maxLength: 4, selector: ([key]) => key })
      .map((entries) => `{${entries.map((entry) => entry.join(":"))}}`),
  ),
  value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(...LEAVES), tie("text")),
}));

Deno.test("JSON is written as it was read, and its value is an ordinary one", () => {
  const survives = fc.property(text, (json) => {
    const value = parseJson(json);

    assert.equal(stringifyJson(value), json);
    assert.equal(JSON.stringify(forRelay(value)), json);
    assert.equal(stringifyJson(parseJson(stringifyJson(value, 2))), json);
    assert.deepEqual(value, JSON.parse(json));
    assert.deepEqual(structuredClone(value), JSON.parse(json));
    assert.equal(JSON.stringify(value), JSON.stringify(JSON.parse(json)));
  });
  fc.assert(survives, { seed: 1, numRuns: 1000 });
});

Deno.test("a value that has changed is written as it now is", () => {
  const value = parseJson('{"b":2.0,"2":3.0,"\\u0031":4.0,"a":1.0,"a":1,"id":812345678901234567}');
  assert.equal(stringifyJson(value), '{"b":2.0,"2":3.0,"1":4.0,"a":1,"id":812345678901234567}');
  assert.equal(stringifyWithoutSpelling(value), '{"1":4,"2":3,"b":2,"a":1,"id":812345678901234567}');

  delete value[2];
  Object.assign(value, { b: 7, 0: new Date(0), id: undefined });
  assert.equal(stringifyJson(value), '{"b":7,"1":4.0,"a":1,"0":"1970-01-01T00:00:00.000Z"}');

  value.self = value;
  assert.throws(() => stringifyJson(value), TypeError);
  for (const json of ["[2.0", "[1e]", "[2.]", '{"1":}', "2.0 1"]) assert.throws(() => parseJson(json), SyntaxError);
});

Deno.test("a result that is cut to size keeps its floats and its order", () => {
  const rows = Array.from({ length: 500 }, (_, n) => `${n}.0`);
  const fitted = fitResult(parseJson(`{"b":1.0,"2":{"z":2.0,"1":[${rows}]}}`), 600);

  assert.match(fitted, /^\{"b":1\.0,"2":\{"z":2\.0,"1":\[0\.0,.*omitted.*,499\.0\]\},"truncated":true\}$/);
});
