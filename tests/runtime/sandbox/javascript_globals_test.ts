/** What the differential suite cannot show: stderr, failures, what Node 20 lacks, and where a sandbox must differ. */

import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";
import { echo, fail, slow } from "../../support/tools.ts";

let t;
const test = suite("JavaScript's globals", async () => t = await testRuntime({ tools: [echo, fail, slow] }));

async function resultOf(code) {
  const run = await t.js(code);
  assert.equal(run.error, null, code);
  return run.result;
}

const withoutColumns = (text) => text.replace(/(<script>:\d+):\d+/g, "$1");

test("JavaScript: assert, trace, time and errors with causes print as in Node", async () => {
  const run = await t.js(`console.assert(true, "fine");
console.assert(false, "%d left", 2);
console.trace("here");
console.error(new Error("outer", { cause: new TypeError("inner") }));
process.stderr.write(new Uint8Array([111, 107]));
console.time("step");
console.timeEnd("step");`);

  assert.deepEqual(withoutColumns(run.stderr).split("\n"), [
    "Assertion failed: 2 left",
    "Trace: here",
    "    at <anonymous> (<script>:3)",
    "Error: outer",
    "    at <anonymous> (<script>:4) {",
    "  [cause]: TypeError: inner",
    "      at <anonymous> (<script>:4)",
    "}",
    "ok",
  ]);
  assert.match(run.output, /^step: [\d.]+m?s\n$/);
});

test("JavaScript: the newer built-ins are there", async () => {
  assert.deepEqual(
    await resultOf(`[
  await Array.fromAsync((async function* () { yield 1; yield 2; })(), async (n) => n * 2),
  await Array.fromAsync({ length: 1, 0: Promise.resolve("a") }),
  Object.groupBy([1, 2, 3], (n) => n % 2 ? "odd" : "even"),
  [...new Set([1, 2]).difference(new Set([2]))],
  new TextEncoder().encodeInto("aé🙂", new Uint8Array(5)),
]`),
    [[2, 4], ["a"], { odd: [1, 3], even: [2] }, [1], { read: 2, written: 3 }],
  );
});

test("JavaScript: localeCompare's shortcut agrees with V8", async () => {
  const letters = Array.from("aAbZ09 ./-_é");
  const words = ["", ...letters, ...letters.flatMap((first) => letters.map((second) => first + second))].reverse();

  const run = await t.js("inputs.words.sort((a, b) => a.localeCompare(b))", { inputs: { words } });
  assert.deepEqual(run.result, words.toSorted(new Intl.Collator("en").compare));
});

test("JavaScript: bad arguments to what V8 provides throw in the script", async () => {
  const attempts = {
    'new Intl.NumberFormat("en", { style: "currency" })': "TypeError",
    'new Date().toLocaleString("en", { timeZone: "Mars" })': "RangeError",
    'new TextDecoder("klingon")': "RangeError",
    'new TextDecoder().decode("text")': "TypeError",
    'Buffer.from("a", "klingon")': "TypeError",
    'new URL("a:b").href = "no"': "TypeError",
    "structuredClone({ f() {} })": "DataCloneError",
    "crypto.getRandomValues(new Uint8Array(65537))": "QuotaExceededError",
    'setTimeout("1")': "TypeError",
  };
  for (const [code, name] of Object.entries(attempts)) {
    assert.equal(await resultOf(`try { ${code} } catch (error) { return error.name }`), name, code);
  }
});

test("JavaScript: large text survives the trip through V8", async () => {
  const code =
    `const text = "é\\0🙂".repeat(500_000);\nnew TextDecoder().decode(new TextEncoder().encode(text)) === text`;
  assert.equal(await resultOf(code), true);
});

test("JavaScript: process.exit ends the run at once, and a status other than 0 fails it", async () => {
  const quiet = await t.js(`setInterval(() => {}, 9);\ntry { process.exit() } finally { tools.echo({}) }`);
  assert.deepEqual([quiet.status, quiet.tool_calls_made], ["success", 0]);

  for (const code of ["process.exit(3)", "setTimeout(() => process.exit(3))", "process.exitCode = 3"]) {
    assert.equal((await t.js(code)).error, "The script exited with status 3.");
  }
});

test("JavaScript: require, import() and a relative fetch fail with a hint", async () => {
  const advice = {
    'const vm = require("node:vm")':
      /cannot import or require "node:vm"\. .* one global scope\. To evaluate code, use new Function/,
    'new WebSocket("/")': /'WebSocket' is not defined\. A script lacks it\..*tools\.terminal/,
    "process.memoryUsage()": /process\.memoryUsage is not supported in a script\..*tools\.terminal/,
    'new FormData().set("a", process.stdin)': /must be a Blob/,
    'await import("node:tls")': /use fetch.*\n {4}at <script>:1/,
    'await fetch("/")': /not a whole URL/,
  };
  for (const [code, expected] of Object.entries(advice)) assert.match((await t.js(code)).error, expected);
});

test("JavaScript: using a call as its result says that await is missing", async () => {
  const slips = [
    "tools.echo({}).content",
    "const { content } = tools.echo({});",
    'await _call_tool("echo").content',
    "for (const item of tools.echo({})) {}",
    "JSON.stringify(tools.echo({}))",
    "await tools.echo({ nested: tools.echo({}) })",
  ];
  for (const code of slips) assert.match((await t.js(`\n${code}`)).error, /`await` is missing.*\n {4}at <script>:2/);

  assert.deepEqual(
    await resultOf("const call = tools.echo({ a: 1 });\n[call instanceof Promise, await call.finally(() => {})]"),
    [true, { a: 1 }],
  );
});

test("JavaScript: a rejection that nothing handles fails the run", async () => {
  const boom = 'throw new Error("boom")';
  const scripts = [
    `[1].forEach(async () => { await tools.echo({}); ${boom} })`,
    `async function each() { ${boom} }\n[1].forEach(each)`,
    `async function main() { ${boom} }\nmain()`,
    `const main = async () => { ${boom} };\nconst forgotten = main()`,
    `class Job { async run() { ${boom} } }\nvoid new Job()?.run()`,
    `(async () => { ${boom} })()`,
    `tools.echo({}).then(() => { ${boom} })`,
    `Promise.all([Promise.reject(new Error("boom"))])`,
    `new Promise(() => { ${boom} })`,
    `setInterval(async () => { ${boom} }, 1)`,
    `await new Promise(() => [1].map(async () => { ${boom} }))`,
    `const { reject } = Promise.withResolvers(); reject(new Error("boom"))`,
    `async function* items() { ${boom} }\nitems().next()`,
    `class Own extends Promise {}\nnew Own(() => { ${boom} })`,
    `new Function('return (async () => { ${boom} })()')()`,
    `Array.fromAsync([1], () => { ${boom} })`,
    `require("timers/promises").setTimeout(1).finally(() => { ${boom} })`,
    ...[
      "({ get job() { return failing() } }).job",
      "failing`text`",
      "Reflect.apply(failing, null, [])",
      "[2, 1].sort(failing)",
      "'a'.replace('a', failing)",
      "const none = { failing }; none?.failing().length",
      "for (const step of [failing]) step()",
      "[failing].forEach((step) => step())",
      "const steps = [failing]; steps[0]()",
      "const steps = [failing]; [1].forEach(steps[0])",
      "const job = { run: failing }; job.run()",
      "class Job { constructor(task) { this.task = task } start() { this.task() } }\nnew Job(failing).start()",
      "new Map([[1, failing]]).get(1)()",
      "const started = []; for (const step of [failing]) started.push(step())",
      "failing.call(null)",
      "failing.bind(null)()",
      "(null ?? failing)?.()",
      "[1].filter(failing)",
      "Array.from([1], failing)",
      "console.log(failing())",
      "const target = new EventTarget(); target.addEventListener('a', failing); target.dispatchEvent(new Event('a'))",
      "new (require('events'))().once('a', failing).emit('a')",
    ].map((use) => `async function failing() { ${boom} }\n${use}`),
  ];
  for (const code of scripts) assert.match((await t.js(`${code};\n"end"`)).error ?? code, /^Error: boom\n/);
});

test("JavaScript: a rejection that is handled, however late or indirectly, does not", async () => {
  const scripts = [
    "boom().catch(() => {})",
    "const early = boom(); await tools.slow({ ms: 5 }); try { await early } catch {}",
    "await Promise.allSettled([1, 2].map(async () => boom()))",
    "await Promise.race([1, boom()]); await Promise.any([boom(), 1])",
    "async function outer() { return boom() }\nawait outer().then(null, () => {})",
    "try { for await (const item of [boom()]) {} } catch ({ message }) {}",
    "const seen = boom(); seen.catch(() => {}); Promise.resolve(seen)",
    "class Own extends Promise {}\nconst own = { then: () => Own.reject(1) }; own.then().catch(() => {})",
    "for (const step of [boom]) { const started = step(); await started.catch(() => {}) }",
    "const none = null; none?.boom().then().length",
    "async function deeper() { await deeper() }\nawait deeper().catch(() => {})",
    "process.on('unhandledRejection', () => {}); boom()",
    "process.on('uncaughtException', () => {}); boom()",
  ];
  for (const code of scripts) {
    assert.equal(await resultOf(`async function boom() { throw new Error("boom") }\n${code};\n"end"`), "end");
  }
});

test("JavaScript: ticks come before microtasks, and listeners hear of the exit", async () => {
  const run = await t.js(`process.on("exit", (status) => console.log("exit", status));
process.once("beforeExit", () => setTimeout(() => { throw new Error("late") }));
Promise.resolve().then(() => console.log("microtask"));
process.nextTick(console.log, "tick");
for (const byte of Buffer.from("é\\n")) process.stdout.write(Uint8Array.of(byte));`);

  assert.equal(run.output, "é\ntick\nmicrotask\nexit 1\n");
  assert.match(run.error, /^Error: late\n/);
});

test("JavaScript: a chain of iterator helpers can be left early", async () => {
  const code = `const doubled = () => new Set([1, 2, 3]).values().map((n) => 2 * n);
const [first] = doubled();
[first, doubled().find((n) => n > 2), doubled().take(1).toArray()]`;
  assert.deepEqual(await resultOf(code), [2, 4, [2]]);
});

test("TypeScript: error.stack has the message and true lines, with or without enums", async () => {
  for (const first of ["type Size = 0;", "enum Size { S, M, L }"]) {
    const code = `${first}
interface Unused {
  field: string;
}
function check(size: Size): never {
  throw new RangeError(\`no
\${size}\`);
}
try { check(0) } catch (error) { console.log(error.stack) }
(async () => check(1))().catch((error) => console.log(error.stack.split("\\n", 3).join()));`;

    const { output } = await t.js(code, { language: "typescript" });
    assert.deepEqual(withoutColumns(output).split("\n"), [
      "RangeError: no",
      "0",
      "    at check (<script>:6)",
      "    at <anonymous> (<script>:9)",
      "RangeError: no,1,    at check (<script>:6)",
      "",
    ]);
  }
});

test("JavaScript: a replay sees the same random values and times, and another run does not", async () => {
  const code = `await tools.echo({
  id: crypto.randomUUID(),
  bytes: [...crypto.getRandomValues(new Uint8Array(8))],
  times: [performance.now(), performance.timeOrigin, new Date().toISOString()],
  shown: new Intl.DateTimeFormat("en", { second: "numeric", fractionalSecondDigits: 3 }).format(),
})`;
  const run = await t.js(code);

  assert.deepEqual((await t.runtime.runs.replay(run.run_id)).result, run.result);
  assert.notEqual((await t.js(code)).result.id, run.result.id);
});
