import assert from "node:assert/strict";
import { fitResult } from "../../../../runtime/apps/agent/fit_result.ts";

const numbers = (length) => Array.from({ length }, (_, n) => n);
const rows = numbers(5000).map((n) => ({ n, name: `"row" ${n}` }));

function fitted(result, maxBytes) {
  const json = fitResult(result, maxBytes);
  assert.ok(new TextEncoder().encode(json).length <= maxBytes);
  return JSON.parse(json);
}

const run = (result) => ({ run_id: "r", status: "success", output: "done\n", result, error: null, truncated: false });

Deno.test("a run whose result is too large keeps its other fields, whatever the result's shape", () => {
  const results = [
    rows,
    Object.fromEntries(rows.map((row) => [row.name, row])),
    { rows, text: '"\n'.repeat(50_000) },
    [[rows], [rows]],
    numbers(150).reduce((inner) => ({ inner, text: "é".repeat(300) }), {}),
    { ["k".repeat(60_000)]: 1 },
  ];

  for (const maxBytes of [1000, 50_000]) {
    for (const result of results) {
      assert.deepEqual({ ...fitted(run(result), maxBytes), result: 0 }, { ...run(0), truncated: true });
    }
  }
});

Deno.test("a long list keeps whole items from both ends, and counts the rest", () => {
  for (const value of [run(rows), rows]) {
    const { result, truncated } = fitted(value, 5000);
    const at = result.findIndex((item) => typeof item === "string");
    const omitted = rows.length - result.length + 1;

    assert.deepEqual([result, truncated], [rows.toSpliced(at, omitted, `[${omitted} items omitted]`), true]);
    assert.ok(at > 50 && result.length - at > 50);
  }
});

Deno.test("a large object keeps its first and last keys, and counts the rest", () => {
  const { result } = fitted(run(Object.fromEntries(rows.map(({ n }) => [`k${n}`, n]))), 5000);

  assert.deepEqual([result.k0, result.k4999], [0, 4999]);
  assert.equal(result["…"], `[${5001 - Object.keys(result).length} keys omitted]`);
});
