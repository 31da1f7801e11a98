import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";
import { barrierTool, echo, fail, simpleTool, slow } from "../../support/tools.ts";

const named = ["list-items", "list_items", "delete"].map((name) => simpleTool(name, () => name));

let t;
const test = suite("JavaScript scripts", async () => t = await testRuntime({ tools: [echo, fail, slow, ...named] }));

async function printed(code, options) {
  const run = await t.js(code, options);
  assert.equal(run.error, null);
  return run.output;
}

test("JavaScript: the result is the last expression, or a top-level return", async () => {
  const cases = [
    ["1 + 1", 2],
    ["const x = 1", null],
    ["const x = 1\n;[x, 2];; // done", [1, 2]],
    ["if (inputs.never) return 1;\n({ a: 2 })", { a: 2 }],
    ["if (true) { return 'early' }\n'late'", "early"],
    ["main()\nasync function main() { return await tools.echo({ a: 1 }) }", { a: 1 }],
    ["() => 1", 1],
    ["new Map([[1, 2]])", null],
    ["const a = []; a.push(a); a", null],
    ["2n ** 80n", 2n ** 80n],
    ["3\nexport {};", 3],
    ["#!/usr/bin/env node\n'ok'", "ok"],
  ];
  for (const [code, expected] of cases) {
    const { status, result } = await t.js(code);
    assert.deepEqual([code, status, result], [code, "success", expected]);
  }
});

test("JavaScript: console prints as Node does, to both streams", async () => {
  const run = await t.js(`console.log("%d items", 3, { a: [1n] }, new Set("x")); console.error("a\\0b")`);
  assert.deepEqual([run.output, run.stderr], ["3 items { a: [ 1n ] } Set(1) { 'x' }\n", "a\0b\n"]);

  assert.match(await printed("console.log(new RangeError('far'))"), /^RangeError: far\n {4}at .*<script>:1:\d+\)\n$/);
});

test("JavaScript: tool names need not be identifiers", async () => {
  assert.equal(
    await printed(`
const names = ["list-items", "list_items", "delete"];
console.log((await Promise.all(names.map((name) => _call_tool(name, {})))).join(" "));
console.log(await tools["list-items"](), await tools.delete());`),
    "list-items list_items delete\nlist-items delete\n",
  );
});

test("JavaScript: numbers and text cross the bridge unchanged", async () => {
  assert.equal(
    await printed(
      `
const { s } = await _call_tool("echo", { s: "p\\0q\\ud83d" });
console.log(s.length, s.charCodeAt(1), s.charCodeAt(3));
console.log(await tools.echo({ big: inputs.big + 1n, float: 1e20, text: "12345678901234567890" }));`,
      { inputs: { big: 2n ** 63n } },
    ),
    "4 0 55357\n{\n  big: 9223372036854775809n,\n  float: 100000000000000000000,\n  text: '12345678901234567890'\n}\n",
  );
});

test("JavaScript: a failed call rejects with ToolError", async () => {
  assert.equal(
    await printed(`
const cycle = {}; cycle.self = cycle;
for (const [name, args] of [["fail"], ["ecko"], ["execute_code", { code: "1" }], ["echo", cycle]]) {
  await _call_tool(name, args).catch((error) => console.log(error instanceof ToolError, error.tool, error.code));
}`),
    "true fail failed\ntrue ecko unknown_tool\ntrue execute_code not_enabled\ntrue echo invalid_arguments\n",
  );
});

test("JavaScript: an error has the script's lines and no others, and earlier output is kept", async () => {
  const run = await t.js(`function share() {\n  return null.total;\n}\nconsole.log("before");\nshare();`);

  assert.deepEqual([run.status, run.output], ["error", "before\n"]);
  assert.deepEqual(run.error.split("\n"), [
    "TypeError: cannot read property 'total' of null",
    "    at share (<script>:2)",
    "      return null.total;",
    "    at <script>:5",
    "      share();",
  ]);
});

test("JavaScript: a failed destructuring is blamed on its own line", async () => {
  for (const line of ["const { a } = null;", "for (const [a] of [1]) {}"]) {
    assert.deepEqual((await t.js(`String(1);\n${line}`)).error.split("\n").slice(1), [
      "    at <script>:2",
      `      ${line}`,
    ]);
  }
});

test("JavaScript: a failed call ends the run at its own line, awaited or not", async () => {
  for (const call of ["await tools.fail();", "tools.fail();"]) {
    const { error, error_code } = await t.js(`\n${call}\n1`);
    assert.deepEqual([error, error_code], [`ToolError: it broke\n    at <script>:2\n      ${call}`, "failed"]);
  }
});

test("JavaScript: what is wrong with a script's text is said with its line", async () => {
  assert.equal((await t.js("1\nlet x = ;")).error, "SyntaxError: Unexpected token\n    at <script>:2\n      let x = ;");
  assert.match((await t.js("\nimport vm from 'vm'")).error, /cannot import.*\n {4}at <script>:2/);
  assert.equal((await t.js("throw { a: 1 }")).error, "Uncaught { a: 1 }");
  assert.match((await t.js("await new Promise(() => {})")).error, /Deadlock/);
});

test("JavaScript: timers fire in order, can be cleared, and keep the run going", async () => {
  assert.equal(
    await printed(`
clearTimeout(setTimeout(() => console.log("never"), 60_000));
let ticks = 0;
const ticking = setInterval(() => {
  if (++ticks < 3) return;
  clearInterval(ticking);
  setTimeout(console.log, 1, "ticks", ticks);
}, 1);
queueMicrotask(() => console.log("first"));`),
    "first\nticks 3\n",
  );
  assert.match((await t.js("setTimeout(() => { throw new Error('late') })")).error, /^Error: late/);
});

test("JavaScript: parallel calls overlap, up to the limit", async () => {
  const { tool, seen } = barrierTool(4);
  await using own = await testRuntime({ tools: [tool], config: { code_execution: { max_parallel_calls: 4 } } });

  const run = await own.js("Promise.all(Array.from({ length: 40 }, (_, n) => tools.meet({ n })))");
  assert.deepEqual(run.result, Array.from({ length: 40 }, (_, n) => ({ n })));
  assert.equal(seen.most, 4);
});

test("JavaScript: a large heap after an await ends cleanly", async () => {
  const code = `await _call_tool("echo", {});
const rows = Array.from({ length: 250_000 }, (_, id) => ({ id }));
console.log(rows.length);`;

  assert.equal(await printed(code), "250000\n");
  assert.equal(await printed(code), "250000\n");
});

test("TypeScript: types are stripped, and lines stay true even around enums", async () => {
  const typescript = (code) => t.js(code, { language: "typescript" });

  assert.equal(
    (await typescript("interface A { n: number }\nconst a: A = await tools.echo({ n: 2 });\na.n")).result,
    2,
  );
  assert.deepEqual(
    (await typescript(
      "enum Size { S }\n\n\nconst check = (size: Size) => {\n  throw new Error(`no ${size}`);\n};\ncheck(Size.S);",
    ))
      .error.split("\n").filter((line) => !line.startsWith("      ")),
    ["Error: no 0", "    at check (<script>:5)", "    at <script>:7"],
  );
  assert.equal((await typescript("enum On { No, Yes }\nif (On.Yes as number) return 3;")).result, 3);
  assert.match((await typescript("\nconst x: = 3")).error, /^SyntaxError: .*\n {4}at <script>:2\n/);
});
