import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { filesIn } from "./workspace_files.ts";

const CHANGE = "@@ -1 +1 @@\n-x\n+y\n";

Deno.test("a unified diff may name its files in any usual way", async () => {
  const headers = [
    "--- a/d/f\n+++ b/d/f\n",
    "--- d/f\n+++ d/f\n",
    "--- d/f.orig\t2024-01-01 10:00:00 +0000\n+++ d/f\t2024-01-02 10:00:00 +0000\n",
    "--- d/f\n+++ d/f.new\n",
    "diff -ru old/d/f new/d/f\n--- old/d/f\n+++ new/d/f\n",
    "Subject: [PATCH] Fix\n\n- a point\n---\n d/f | 2 +-\n\ndiff --git a/d/f b/d/f\n--- a/d/f\n+++ b/d/f\n",
  ];
  const calls = [
    ...headers.map((header) => ({ patch: header + CHANGE })),
    { patch: `${headers[0]}${CHANGE}-- \n2.39.5\n` },
    { patch: (headers[0] + CHANGE).trimEnd() },
    { patch: `diff --git a/d/f b/d/f\n${headers[0]}${CHANGE}`.replaceAll("\n", "\r\n") },
    { patch: CHANGE, path: "d/f" },
  ];
  await using t = await testRuntime({ files: { "d/f": "" } });

  for (const args of calls) {
    await Deno.writeTextFile(`${t.workspace}/d/f`, "x\n");
    await t.call("patch", args);
    assert.deepEqual(filesIn(t.workspace), { "d/f": "y\n" });
  }
});

Deno.test("a unified diff is forgiven what leaves no doubt", async () => {
  await using t = await testRuntime();
  const cases = [
    ["a\r\nb\nc\r\n", "@@ -1,3 +1,4 @@\n a\n-b\n+B\n c\n+d\n", "a\r\nB\nc\r\nd\r\n"],
    ["a\nb", "@@ -1,2 +1,2 @@\n a\n-b\n+B\n", "a\nB"],
    ["a\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n", "a\n\nB\n"],
    ["a\nb\nc\n", "@@ -1,0 +2 @@\n+new\n@@ -2 +2,0 @@\n-b\n", "a\nnew\nc\n"],
    ["0\na\nb\nc\n", "@@ -1,2 +1,2 @@\n a\n-b\n+B\n", "0\na\nB\nc\n"],
  ];

  for (const [before, patch, after] of cases) {
    await Deno.writeTextFile(`${t.workspace}/f`, before);
    await t.call("patch", { patch, path: "f" });
    assert.equal(await Deno.readTextFile(`${t.workspace}/f`), after);
  }
});

Deno.test("a unified diff with one bad part changes nothing", async () => {
  const files = { "first": "x\n", "f": "a\nb\n" };
  await using t = await testRuntime({ files });
  const cases = [
    ["--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-c\n+d\n", /f: Hunk 1 was not found: line 2 is "b", not "c"/],
    ["--- a/f\n+++ b/f\n@@ -1 +1,2 @@\n a\n+b\n", /already applied/],
    ["--- a/f\n+++ b/f\n@@ -1,5 +1,5 @@\n a\n-b\n+d\n", /counts/],
    ["--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+A\n+more\n", /counts/],
    ["--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+A\n\n-b\n+B\n", /more lines than its counts say/],
    ["--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+a\n\n+b\n", /more lines than its counts say/],
    ["--- a/f\n+++ b/f\n-a\n+A\n", /No hunk follows the header of b\/f/],
    ["--- a/f\n+++ b/f\n@@\n-a\n+d\n", /must start like/],
    ["--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+x\n", /already exists/],
    ["--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", /holds more/],
    [`--- a/gone\n+++ b/gone\n${CHANGE}`, /gone does not exist/],
    ["diff --git a/f b/f\nGIT binary patch\nliteral 0\n", /binary/],
    ["diff --git a/n b/n\nnew file mode 100644\nFiles a/n and b/n differ\n", /content that it leaves out/],
    ["diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+f\n", /symbolic link/],
  ];

  for (const [part, message] of cases) {
    await assert.rejects(t.call("patch", { patch: `--- a/first\n+++ b/first\n${CHANGE}${part}` }), { message });
  }
  await assert.rejects(t.call("patch", { patch: "hello" }), { code: "invalid_arguments", message: /changes nothing/ });
  await assert.rejects(t.call("patch", { patch: CHANGE }), { code: "invalid_arguments", message: /names no file/ });
  assert.deepEqual(filesIn(t.workspace), files);
});

Deno.test("diff -N creates and deletes files by their dates", async () => {
  await using t = await testRuntime({ files: { "gone": "x\n", "old": "x\n" } });
  const [epoch, now] = ["1970-01-01 00:00:00.000000000 +0000", "2024-01-01 10:00:00.000000000 +0000"];

  const patch = `--- a/gone\t${now}\n+++ b/gone\t${epoch}\n@@ -1 +0,0 @@\n-x\n` +
    `--- a/new\t${epoch}\n+++ b/new\t${now}\n@@ -0,0 +1 @@\n+x\n` +
    `--- a/old\t${epoch}\n+++ b/old\t${epoch}\n${CHANGE}`;

  await t.call("patch", { patch });
  assert.deepEqual(filesIn(t.workspace), { "new": "x\n", "old": "y\n" });
});

Deno.test("a rename between folders called a and b is not taken for prefixes", async () => {
  await using t = await testRuntime({ files: { "a/f": "x\n" } });

  await t.call("patch", { patch: `diff --git a/f b/g\nrename from a/f\nrename to b/g\n--- a/f\n+++ b/g\n${CHANGE}` });
  assert.deepEqual(filesIn(t.workspace), { "b/g": "y\n" });
});

Deno.test("a unified diff can put a folder where a file was", async () => {
  await using t = await testRuntime({ files: { "f": "x\n" } });

  await t.call("patch", { patch: "diff --git a/f b/f/g\nrename from f\nrename to f/g\n" });
  assert.deepEqual(filesIn(t.workspace), { "f/g": "x\n" });
});

Deno.test("a write that fails midway puts every file back", async () => {
  const files = { "a": "x\n", "b": "x\n" };
  await using t = await testRuntime({ files });
  await Deno.chmod(`${t.workspace}/a`, 0o640);

  const patch = `diff --git a/a b/a\nold mode 100644\nnew mode 100755\n--- a/a\n+++ b/a\n${CHANGE}` +
    "--- /dev/null\n+++ b/new/deep/file\n@@ -0,0 +1 @@\n+x\n" +
    "--- /dev/null\n+++ b/b/below-a-file\n@@ -0,0 +1 @@\n+x\n";

  await assert.rejects(t.call("patch", { patch }), { code: "failed", message: /not a folder. No file was changed/ });
  assert.deepEqual(filesIn(t.workspace), files);
  assert.equal(Array.from(Deno.readDirSync(t.workspace)).length, 2);
  assert.equal((await Deno.stat(`${t.workspace}/a`)).mode & 0o777, 0o640);
});
