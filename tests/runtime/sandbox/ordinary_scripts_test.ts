/** What the differential suite cannot compare: sessions, runs without a terminal, and features of newer Nodes. */

import assert from "node:assert/strict";
import { approver } from "../../support/approver.ts";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";

let t;
const test = suite("ordinary scripts", async () => t = await testRuntime({ approve: approver("once").approve }));

async function linesOf(code, options) {
  const { error, output } = await t.js(code, options);
  assert.equal(error, null, code);
  return output.trimEnd().split("\n");
}

/** A report of `node:test` up to its totals, without times. */
function resultsIn(output) {
  return output.replace(/ \([\d.]+ms\)/g, "").split("\nℹ duration_ms")[0].split("\n");
}

const RESOURCE =
  `const open = (name, error) => ({ [Symbol.dispose]() { console.log(name); if (error) throw error } });`;

test("JavaScript: a script is strict if it is a module, in a session too", async () => {
  await t.js('require("fs").writeFileSync("one.mjs", "export const one = 1")');

  for (const options of [{}, { session: "strict" }, { language: "typescript" }]) {
    for (const head of ['import "path"', 'import { one } from "./one.mjs"', "export const a = 1", "import.meta.url"]) {
      assert.match((await t.js(`${head};\nmissing = 1`, options)).error, /^ReferenceError: .*missing.*\n.*<script>:2/);
    }
    assert.deepEqual(await linesOf("await 0; loose = 1; console.log(loose)", options), ["1"]);
  }

  const session = { session: "strict" };
  await linesOf('import { one } from "./one.mjs"; let n = one, [m] = [2]; class A {} function f() {}', session);
  assert.deepEqual(await linesOf('import "path"; const one = 5; console.log(++n, m, ++loose, one)', session), [
    "2 2 2 5",
  ]);
});

test("JavaScript: `using` disposes in reverse order, however its block ends", async () => {
  const code = `${RESOURCE}
using top = open("top")
function early() { using a = open("a"), b = open("b"), none = null; return later(); function later() { return "value" } }
console.log(early());
try { using bad = open("bad", 1); throw 2 } catch (both) { console.log(both.name, both.error, both.suppressed) }
outer: for (using c of [open("c"), open("d")]) for (await using e of [open("e")]) continue outer
{
  await using stack = new AsyncDisposableStack();
  stack.defer(async () => console.log(await "deferred"));
  stack.use(setInterval(() => {}, 5));
  var file = stack.use(await require("fs/promises").open("a.txt", "w"));
}
console.log(file.fd)`;

  for (const options of [{}, { session: "using" }, { language: "typescript" }]) {
    assert.equal((await linesOf(code, options)).join(), "b,a,value,bad,SuppressedError 1 2,e,c,e,d,deferred,-1,top");
  }

  const module = `${RESOURCE} await using held = open("module"); export const kind = () => typeof held`;
  await Deno.writeTextFile(`${t.workspace}/held.js`, module);
  assert.deepEqual(await linesOf('import { kind } from "./held.js"; console.log(kind())'), ["module", "object"]);

  assert.match((await t.js("\nusing a = {}")).error, /^TypeError: .* no method Symbol\.dispose\.\n.*<script>:2/);
  assert.match((await t.js("\nfor (using a = null;;) break")).error, /^SyntaxError: .*only in a block.*\n.*<script>:2/);
});

test("JavaScript: node:test reports each test, and a failure fails the run", async () => {
  const { output, error } = await t.js(`import { before, describe, it, test } from "node:test";
import assert from "node:assert/strict";
test("wrong", () => assert.equal(1, 2));
describe("group", async () => {
  await 0;
  it("callback", (t, done) => setTimeout(done, 1));
  it.skip("skipped", assert.fail);
  it("unfinished", { todo: "later" }, () => assert.fail());
});
test("parent", (t) => t.test("child", () => Promise.reject(new Error("no"))));
test("slow", { timeout: 5 }, () => new Promise(() => {}));
describe("broken", () => { before(() => assert.fail()); it("never", () => console.log("ran")) });
void test("stuck", () => new Promise(() => {})), null`);

  assert.deepEqual(resultsIn(output), [
    ...["✖ wrong", "▶ group", "  ✔ callback", "  ﹣ skipped # SKIP", "  ⚠ unfinished # later", "✔ group"],
    ...["▶ parent", "  ✖ child", "✖ parent", "✖ slow", "▶ broken", "  ✖ never", "✖ broken", "✖ stuck"],
    ...["ℹ tests 9", "ℹ suites 2", "ℹ pass 1", "ℹ fail 3", "ℹ cancelled 3", "ℹ skipped 1", "ℹ todo 1"],
  ]);
  assert.match(output, /✖ wrong .*\n {2}AssertionError: Expected values to be strictly equal:[^]*<script>:3/);
  assert.equal(error, "The script exited with status 1.");
});

test("JavaScript: node:test has hooks and mocks, and starts anew in each run of a session", async () => {
  const code = `const { after, afterEach, beforeEach, mock, test } = require("node:test");
const seen = [], timer = setInterval(() => {}, 5), prices = { of: () => 1 };
beforeEach((t) => seen.push(t.name));
afterEach(() => seen.push("done"));
after(() => { clearInterval(timer); console.log(seen.join(), prices.of()) });
test("mocks", (t) => {
  const add = mock.fn((a, b) => a + b);
  add.mock.mockImplementationOnce(() => 0);
  t.mock.method(prices, "of", () => 9);
  seen.push(add(1, 2), add(3, 4), add.mock.calls[1].arguments, prices.of(), prices.of.mock.callCount());
});`;

  for (const _ of [1, 2]) {
    const lines = resultsIn((await linesOf(code, { session: "tests" })).join("\n"));
    assert.deepEqual(lines.slice(0, 3), ["✔ mocks", "mocks,0,7,3,4,9,1,done 1", "ℹ tests 1"]);
  }
});

test("JavaScript: an AsyncLocalStorage can be made, and says why it cannot hold a store", async () => {
  const { output, error } = await t.js(`const storage = new (require("async_hooks").AsyncLocalStorage)();
console.log(storage.getStore());
storage.run(1, () => {})`);

  assert.equal(output, "undefined\n");
  assert.match(error, /cannot carry one across `await`\. Pass the value as an argument/);
});

test("JavaScript: a reviver and JSON.rawJSON keep every digit", async () => {
  assert.deepEqual(
    await linesOf(String.raw`const text = '{"id\\":" : [12345678901234567890, 1.0, "a:\\"", null]}';
const exact = JSON.parse(text, (key, value, { source }) => source ? JSON.rawJSON(source) : value);
console.log(JSON.stringify(exact));
console.log(JSON.stringify([2n ** 70n], (key, value) => typeof value === "bigint" ? JSON.rawJSON(value) : value));`),
    [String.raw`{"id\":":[12345678901234567890,1.0,"a:\"",null]}`, "[1180591620717411303424]"],
  );
});

test("JavaScript: .env files, Zstandard, durations and partial comparisons", async () => {
  assert.deepEqual(
    await linesOf(`import fs from "fs"; import zlib from "zlib"; import assert from "assert";
fs.writeFileSync("settings.txt", "NAME='a b' # note\\nHOME=/other");
process.loadEnvFile("settings.txt");
assert.partialDeepStrictEqual({ a: 1, b: 2 }, { a: 1 });
assert.throws(() => assert.partialDeepStrictEqual({ a: 1 }, { a: 2 }), { code: "ERR_ASSERTION" });
console.log(process.env.NAME, process.env.HOME === require("os").homedir());
console.log(String(zlib.zstdDecompressSync(zlib.zstdCompressSync("text"))));
console.log(new Intl.DurationFormat("en", { style: "long" }).format({ hours: 1, minutes: 5 }))`),
    ["a b true", "text", "1 hour, 5 minutes"],
  );
});

test("JavaScript: a program gets the terminal's PATH where the script has put its own", async () => {
  const [plain, extended] = await linesOf(`const show = () => require("child_process").execSync("printenv PATH");
process.stdout.write(show());
process.env.PATH = "/my tools:" + process.env.PATH;
process.stdout.write(show())`);

  assert.equal(extended, `/my tools:${plain}`);
});

test("JavaScript: a sleep in Atomics.wait keeps the order of timers, and is replayed", async () => {
  const run = await t.js(`const order = [], cell = new Int32Array(new SharedArrayBuffer(4));
const timer = new Promise((resolve) => setTimeout(() => resolve(order.push("timer")), 1));
order.push(Atomics.wait(cell, 0, 0, 20));
await timer;
order`);

  assert.deepEqual(run.result, ["timed-out", "timer"]);
  assert.deepEqual((await t.runtime.runs.replay(run.run_id)).result, run.result);
});

test("Python: no user or host is made up, and a library's question is not a tool call", async () => {
  const library = await t.python("import email.utils; email.utils.make_msgid().partition('@')[2]");
  assert.deepEqual([library.result, library.tool_calls_made], ["localhost>", 0]);

  await using filesOnly = await testRuntime({ toolsets: ["file"] });
  const without = (code) => filesOnly.python(`import getpass, os, platform, socket\n${code}`);
  for (const code of ["getpass.getuser()", "os.getlogin()", "os.getuid()", "socket.gethostname()"]) {
    assert.match((await without(code)).error, /PermissionError: .*Cannot run (id|uname)/);
  }

  assert.deepEqual((await without("platform.system(), platform.node()")).result, ["Emscripten", ""]);
  assert.match((await without("os.environ['USER']")).error, /Call getpass\.getuser\(\)/);
  assert.match((await without("os.sysconf('SC_PHYS_PAGES')")).error, /cannot see the machine's memory/);
});

test("Python: a session's later runs have the recursion limit that an earlier one set", async () => {
  const run = (code) => t.python(code, { session: "deep" });
  await run("import sys; sys.setrecursionlimit(30_000); depth = lambda n: n and 1 + depth(n - 1)");

  for (const _ of [1, 2]) assert.equal((await run("depth(29_000)")).result, 29_000);
  assert.match((await run("depth(31_000)")).error, /RecursionError/);
});
