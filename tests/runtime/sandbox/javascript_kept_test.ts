import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { echo, fail, slow } from "../../support/tools.ts";

/** A kept interpreter. `run` gives a whole result, and `value` that of a script that must succeed. */
async function keptInterpreter(config) {
  const t = await testRuntime({ tools: [echo, fail, slow], config });
  const run = (code, options) => t.js(code, { session: "kept", ...options });

  async function value(code, options) {
    const { error, result } = await run(code, options);
    assert.equal(error, null, code);
    return result;
  }
  return { ...t, run, value };
}

Deno.test("JavaScript session: every kind of top-level declaration is kept, and nothing else", async () => {
  await using kept = await keptInterpreter();

  await kept.value(`"use strict"
const { a, b: [b = 2], ...rest } = await tools.echo({ a: 1, b: [], c: 3 }), plain = early()
let unset, { d } = { d: 4 }
;[d] = [d + 1]
for (var i = 0; i < 3; i++) var doubled = i * 2
for (var [key] of [["k"]]) { const inner = 1; try { var deep = 6 } catch {} }
for (const loop of [1]) if (loop) var bare; else var never = 1
class Point { static origin = new Point(); x = a }
function early() { var local = 7; return local }
async function* later() {}`);

  assert.deepEqual(
    await kept.value("[a, b, rest, plain, d, i, doubled, key, deep, Point.origin, Point.name, early.name, later.name]"),
    [1, 2, { c: 3 }, 7, 5, 3, 4, "k", 6, { x: 1 }, "Point", "early", "later"],
  );
  assert.deepEqual(await kept.value("[unset, bare, never]"), [null, null, null]);
  assert.equal(await kept.value("typeof inner + typeof local + typeof loop"), "undefined".repeat(3));
});

Deno.test("JavaScript session: a name can be declared again, and earlier functions see the new value", async () => {
  await using kept = await keptInterpreter();

  await kept.value("const rate = 2, gone = 1; function tax() { return 0 }\nconst total = (n) => n * rate + tax()");
  assert.deepEqual(await kept.value("let rate = 3, gone; function tax() { return 1 }\n[total(10), gone]"), [31, null]);

  await kept.value("enum Size { S, M }\nconst rate: number = 4", { language: "typescript" });
  assert.deepEqual(await kept.value("class gone {}\n[total(Size.M), typeof gone]"), [5, "function"]);
});

Deno.test("JavaScript session: a failed run keeps what it had assigned, and loses its timers and calls", async () => {
  await using kept = await keptInterpreter();
  await kept.value("const after = 'old'");

  const failed = await kept.run(`const before = 1;
console.group();
process.exitCode = 1;
setInterval(() => console.log("left"), 1);
tools.slow({ ms: 5, late: true }).then(() => console.log("left"));
Promise.reject(new Error("ignored"));
await tools.fail();
const after = "new";`);
  assert.equal(failed.error_code, "failed");
  assert.equal((await kept.run("let = = 1")).status, "error");

  const next = await kept.run("console.log(await tools.slow({ ms: 30, n: inputs.n }), before, after)", {
    inputs: { n: 2 },
  });
  assert.deepEqual([next.error, next.output], [null, "{ n: 2 } 1 old\n"]);
});

Deno.test("JavaScript session: imports and a lone function are kept, and its rejection is noticed", async () => {
  await using kept = await keptInterpreter();

  await kept.value('import { join } from "node:path"');
  await kept.value("async function save() { throw new Error(join('a', 'b')) }");
  assert.match((await kept.run("save(); 1")).error, /^Error: a\/b\n/);
});

Deno.test("JavaScript session: a frame of an earlier script does not show this script's line", async () => {
  await using kept = await keptInterpreter();
  await kept.value("function check() {\n  throw new Error('no');\n}");

  assert.deepEqual((await kept.run("1;\n2;\ncheck();")).error.split("\n"), [
    "Error: no",
    "    at check (<earlier script>:2)",
    "    at <script>:3",
    "      check();",
  ]);
});

Deno.test("JavaScript session: what a run no longer needs is freed", async () => {
  // The runs pass 300 MB to V8 in all. The limit leaves room for the garbage that V8 has yet to collect.
  await using kept = await keptInterpreter({ sandbox: { memory_mb: 200 } });
  await kept.value("let runs = 0");

  for (let run = 1; run <= 75; run++) {
    const code = "const big = Buffer.alloc(4 << 20); try { big.toString('unknown') } catch {} ++runs";
    assert.equal(await kept.value(code), run);
  }
});
