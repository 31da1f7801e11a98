/** A JavaScript script's files and modules under the policy and the journal. The differential suite compares with Node. */

import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { refill } from "../differential/refill.ts";
import { testRuntime } from "../support/runtime.ts";
import { suite } from "../support/suite.ts";
import { echo } from "../support/tools.ts";
import { stoppedAt, treeOf } from "./support.ts";

const files = {
  "notes.txt": "old\n",
  "src/a.js": "",
  "src/.hidden.js": "",
  "src/deep/b.ts": "",
  "src/deep/c.md": "",
  "lib/counter.mjs": "export let count = 0;\nexport const add = () => ++count;",
  "lib/shapes.ts":
    "export interface Shape { side: number }\nexport enum Unit { cm }\nexport const area = (s: Shape) => s.side ** 2;",
  "lib/index.ts":
    'import { area, Shape } from "./shapes.js";\nexport const double = (s: Shape): number => 2 * area(s);',
  "lib/plain.js": 'export default "by syntax";',
  "lib/fails.mjs": "export function check() {\n  throw new RangeError('too far');\n}",
  "lib/lacks.mjs": '// A comment.\nimport { nothing } from "./counter.mjs";',
  "lib/broken.cjs": "1;\nlet x = ;",
  "lib/waits.mjs": "await 0;",
};

let t;
const step = suite("JavaScript's files", async () => {
  return t = await testRuntime({ tools: [echo], config: { sandbox: { reuse: true } } });
});
const test = (name, body) => step(name, () => refill(t.workspace, files).then(body));

const read = (name) => readFileSync(join(t.workspace, name), "utf8");

async function resultOf(code, options) {
  const run = await t.js(code, options);
  assert.equal(run.error, null, code);
  return run.result;
}

const CHANGES = `const fs = require("fs");
fs.appendFileSync("notes.txt", "new\\n");
await fs.promises.writeFile("made.txt", "made");
fs.unlinkSync("src/a.js");`;

test("changes are listed, and can be undone", async () => {
  const before = treeOf(t.workspace);
  const run = await t.js(CHANGES);

  assert.deepEqual(run.files_changed, [
    { path: "made.txt", change: "created" },
    { path: "notes.txt", change: "modified" },
    { path: "src/a.js", change: "deleted" },
  ]);
  await t.runtime.runs.undo(run.run_id);
  assert.deepEqual(treeOf(t.workspace), before);
});

test("an atomic run that fails leaves no change", async () => {
  const before = treeOf(t.workspace);

  assert.match(
    (await t.js(`${CHANGES}\nthrow new Error("no")`, { atomic: true })).error,
    /changes to files were undone/,
  );
  assert.deepEqual(treeOf(t.workspace), before);
});

test("a replay sees the files and modules as they were, and touches none", async () => {
  const run = await t.js(`import fs from "fs"; import os from "os"; import { add } from "./lib/counter.mjs";
const folder = fs.mkdtempSync(os.tmpdir() + "/a-");
fs.rmdirSync(folder);
fs.appendFileSync("notes.txt", "new\\n");
[add(), await fs.promises.readFile("notes.txt", "utf8"), folder]`);
  assert.deepEqual(run.result.slice(0, 2), [1, "old\nnew\n"]);
  assert.equal(existsSync(join(run.result[2], "..")), false);

  await refill(t.workspace, { "notes.txt": "other" });
  assert.deepEqual((await t.runtime.runs.replay(run.run_id)).result, run.result);
  assert.equal(read("notes.txt"), "other");
});

test("a resumed run writes nothing twice, and keeps its open files", async () => {
  const code = `const fs = require("fs");
const fd = fs.openSync("notes.txt", "a");
fs.writeSync(fd, "first\\n");
console.log("half");
await new Promise((resolve) => setTimeout(resolve, 300));
fs.writeSync(fd, "second\\n");`;

  const { run_id, status } = await t.js(code, stoppedAt("half"));
  assert.deepEqual([status, read("notes.txt")], ["interrupted", "old\nfirst\n"]);

  assert.equal((await t.runtime.runs.resume(run_id)).error, null);
  assert.equal(read("notes.txt"), "old\nfirst\nsecond\n");
});

test("a denial gives the policy's reason, even if the script hides the error", async () => {
  const secrets = JSON.stringify(join(t.home, ".env"));
  const { message } = await t.call("read_file", { path: join(t.home, ".env") }).catch((error) => error);

  for (const use of [`require("fs").readFileSync(${secrets})`, `await import(${secrets})`]) {
    const run = await t.js(use);
    assert.match(run.error, /^Error: EACCES: permission denied, (open|stat) '.*\.env'\n/);
    assert.deepEqual([run.error.includes(message), run.error_code, run.stderr], [true, "denied", ""]);
  }

  const hidden = await t.js(`require("fs").existsSync(${secrets})`);
  assert.deepEqual([hidden.result, hidden.stderr], [false, `[A file operation was refused. ${message}]\n`]);
});

test("removing a folder that the run did not make is refused before any of it is gone", async () => {
  const { error_code } = await t.js('require("fs").rmSync("src", { recursive: true })');
  assert.deepEqual([error_code, read("src/deep/b.ts")], ["denied", ""]);
});

test("nothing is written after process.exit, and the next run has no descriptor of this one", async () => {
  const opened = await t.js(`const fs = require("fs"), fd = fs.openSync("notes.txt", "a");
console.log(fd);
try { process.exit() } finally { fs.writeSync(fd, "late") }`);

  assert.equal(read("notes.txt"), "old\n");
  assert.match((await t.js(`require("fs").writeSync(${Number(opened.output)}, "a")`)).error, /^Error: EBADF/);
});

test("glob finds what Node's does", async () => {
  const patterns = [
    "**/*.js",
    "src/*",
    "src/**",
    "*/deep/?.{ts,md}",
    "{src/deep,lib}/*.ts",
    "src/.*",
    "./*.txt",
    "no/*",
  ];
  const found = await resultOf(
    `const fs = require("fs");
require("zlib").gzipSync("This must leave nothing in V8 that the matcher would trip over.");
[...inputs.patterns.map((pattern) => fs.globSync(pattern).sort()),
  await Array.fromAsync(fs.promises.glob("**/*.*", { cwd: "src", exclude: ["deep/**"] }))]`,
    { inputs: { patterns } },
  );
  assert.deepEqual(found, [...patterns.map((pattern) => globSync(pattern, { cwd: t.workspace }).sort()), ["a.js"]]);
});

test("a script's imports are live, and may be TypeScript", async () => {
  const code = `import { count, add } from "./lib/counter.mjs";
import { Shape, Unit } from "./lib/shapes";
import { double } from "./lib";
import plain from "./lib/plain.js";
import { PathLike } from "node:fs";
const square: Shape = { side: 3 }
add();
[count, Unit[0], double(square), plain, require("./lib/counter.mjs").count]`;

  assert.deepEqual(await resultOf(code, { language: "typescript" }), [1, "cm", 18, "by syntax", 1]);
});

test("an error in a module names its file and line", async () => {
  const errors = {
    'import { check } from "./lib/fails.mjs";\ncheck()': [
      "RangeError: too far",
      "    at check (lib/fails.mjs:2)",
      "      throw new RangeError('too far');",
      "    at <script>:2",
      "      check()",
    ],
    'import "./lib/lacks.mjs"': [
      "SyntaxError: The requested module './counter.mjs' does not provide an export named 'nothing'",
      "    at lib/lacks.mjs:2",
      '      import { nothing } from "./counter.mjs";',
      "    at <script>:1",
      '      import "./lib/lacks.mjs"',
    ],
    'require("./lib/broken.cjs")': [
      "SyntaxError: Unexpected token",
      "    at lib/broken.cjs:2",
      "      let x = ;",
      "    at <script>:1",
      '      require("./lib/broken.cjs")',
    ],
  };
  for (const [code, lines] of Object.entries(errors)) assert.deepEqual((await t.js(code)).error.split("\n"), lines);

  assert.match((await t.js('\nimport { ad } from "./lib/counter.mjs"')).error, /named 'ad'\n {4}at <script>:2/);
  assert.match((await t.js('\nimport "./none.mjs"')).error, /find module '\.\/none\.mjs'.*\n {4}at <script>:2/);
  assert.match((await t.js('require("./lib/waits.mjs")')).error, /top-level await\. Use import\(\)/);
});

test("a session keeps its open files and its modules, until one of those is edited", async () => {
  const inSession = (code) => resultOf(code, { session: "files" });

  await inSession('let count = "mine"; const fs = require("fs"), fd = fs.openSync("notes.txt", "a")');
  await inSession('import { count, add } from "./lib/counter.mjs"; add()');
  assert.equal(await inSession('import { add } from "./lib/counter.mjs"; fs.writeSync(fd, "kept"); add(); count'), 2);
  assert.equal(read("notes.txt"), "old\nkept");

  writeFileSync(join(t.workspace, "lib/counter.mjs"), "export const count = 10;");
  assert.equal(await inSession('import { count } from "./lib/counter.mjs"; count'), 10);
  assert.equal(await inSession("const count = 3; count"), 3);

  const imports = 'import { area, Shape } from "./lib/shapes.ts"; import { sep, ParsedPath } from "node:path"';
  await resultOf(imports, { session: "files", language: "typescript" });
  assert.deepEqual(await inSession("[area({ side: 2 }), sep]"), [4, "/"]);
});
