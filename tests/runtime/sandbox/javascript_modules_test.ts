/** How Node's modules load, and where they must differ from Node's. The differential suite compares what they do. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";
import { echo } from "../../support/tools.ts";

let t;
const test = suite("JavaScript's modules", async () => {
  const config = { sandbox: { reuse: true }, approval: { always_deny: ["^touch "] } };
  return t = await testRuntime({ tools: [echo], files: { "a folder/note.txt": "hello" }, config });
});

async function resultOf(code, options) {
  const run = await t.js(code, options);
  assert.equal(run.error, null, code);
  return run.result;
}

test("JavaScript: a replay sees the random values of node:crypto, whether or not V8 has loaded a module", async () => {
  const run = await t.js(`import { createHash, randomBytes, randomInt } from "node:crypto";
const hash = createHash("md5").digest("hex") + require("path").join("a") + require("url").resolve("a", "b");
try { require("assert").deepStrictEqual([1], [2]) } catch {}
await tools.echo({ hash, bytes: randomBytes(8).toString("hex"), n: randomInt(2 ** 40), now: Date.now() })`);

  assert.equal(run.error, null);
  assert.deepEqual((await t.runtime.runs.replay(run.run_id)).result, run.result);
});

test("JavaScript: every form of import gives the same module", async () => {
  const code = `const early = join("a", "b");
import path, { join, "sep" as separator } from "node:path";
import * as all from "path";
import strict from "node:assert/strict"
import { createRequire } from "node:module";
const require = createRequire(import.meta.url), dynamic = await import("path");
[early, separator, [all.default, dynamic.default, require("path/posix")].every((same) => same === path),
  all.join === dynamic.join, strict === require("assert").strict, require("buffer").Buffer === Buffer]`;

  for (const language of ["javascript", "typescript"]) {
    assert.deepEqual(await resultOf(code, { language }), ["a/b", "/", true, true, true, true]);
  }
});

test("JavaScript: what one run does to a module is gone in the next", async () => {
  await resultOf('require("path").sep = "!"');
  assert.equal(await resultOf('require("path").sep'), "/");
});

test("JavaScript: paths start at the workspace", async () => {
  assert.deepEqual(
    await resultOf(`import path from "path"; import { fileURLToPath, pathToFileURL } from "url";
[process.cwd(), __dirname, path.dirname(fileURLToPath(import.meta.url)), path.resolve("a"), pathToFileURL("a %#?").href]`),
    [t.workspace, t.workspace, t.workspace, join(t.workspace, "a"), pathToFileURL(join(t.workspace, "a %#?")).href],
  );
});

test("JavaScript: what a module lacks fails by name, and a failed import comes before any effect", async () => {
  const errors = {
    'await tools.echo({});\nimport vm from "vm"': /cannot import or require "vm"/,
    'import { joyn } from "node:path"': /^SyntaxError: .*'node:path' does not provide an export named 'joyn'/,
    'import { createSign } from "crypto";\ncreateSign()': /crypto\.createSign is not supported.*\n.*:2/,
    'import * as os from "os"; os.uptime()': /os\.uptime is not supported/,
    'require("http").maxHeaderSize': /http\.maxHeaderSize is not supported/,
  };
  for (const [code, expected] of Object.entries(errors)) {
    const { error, tool_calls_made } = await t.js(code);
    assert.match(error, expected);
    assert.equal(tool_calls_made, 0);
  }
});

test("JavaScript: a failed assertion has Node's message", async () => {
  const { error } = await t.js('require("assert").deepStrictEqual({ a: new Set([1]) }, { a: new Set([2]) })');
  assert.throws(
    () => assert.deepEqual({ a: new Set([1]) }, { a: new Set([2]) }),
    ({ message }) => error.startsWith(`AssertionError: ${message}`),
  );
});

test("JavaScript: a program is a call to the terminal, in the workspace, and is replayed", async () => {
  const run = await t.js(`const { execSync } = require("child_process");
const order = [];
const pending = tools.echo({}).then(() => order.push("call"));
setTimeout(() => order.push("timer"), 1);
order.push(execSync("sleep 0.05; cat note.txt", { cwd: "a folder", encoding: "utf8" }));
execSync("echo out; echo err >&2", { stdio: "inherit" });
await pending;
[order[0], order.includes("call")]`);

  assert.deepEqual([run.result, run.output, run.stderr, run.tool_calls_made], [["hello", true], "out\n", "err\n", 3]);
  assert.deepEqual((await t.runtime.runs.replay(run.run_id)).result, run.result);
});

test("JavaScript: a program that the policy denies does not run", async () => {
  const code = `const { execSync, exec, spawn } = require("child_process");
const codes = [];
try { execSync("touch made") } catch (error) { codes.push(error.code) }
codes.push(await new Promise((resolve) => exec("touch made", (error) => resolve(error.code))));
codes.push(await new Promise((resolve) => spawn("touch", ["made"]).on("error", (error) => resolve(error.code))));
codes`;

  assert.deepEqual(await resultOf(code), ["EACCES", "EACCES", "EACCES"]);
  assert.throws(() => Deno.statSync(join(t.workspace, "made")), Deno.errors.NotFound);
});
