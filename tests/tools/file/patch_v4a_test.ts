import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { filesIn } from "./workspace_files.ts";

Deno.test("a V4A patch adds, updates, moves and deletes files", async () => {
  await using t = await testRuntime({ files: { "a": "1\n2\n", "b": "b\n", "c": "c\0", "d": "d\n" } });
  await Deno.chmod(`${t.workspace}/d`, 0o750);
  const patch = [
    "*** Begin Patch",
    "*** Add File: new/file",
    "+hello",
    "+",
    "*** Update File: a",
    "@@",
    " 1",
    "-2",
    "+two",
    "",
    "*** Delete File: b",
    "*** Move File: c -> c2",
    "*** Update File: d",
    "*** Move to: d2",
    "-d",
    "+D",
    "*** End Patch",
  ].join("\n");

  const { diff, ...result } = await t.call("patch", { mode: "patch", patch });
  assert.deepEqual(result, {
    success: true,
    files_modified: ["a"],
    files_created: ["new/file", "c2", "d2"],
    files_deleted: ["b", "c", "d"],
  });
  assert.match(diff, /rename from c\nrename to c2\n/);
  assert.deepEqual(filesIn(t.workspace), { "a": "1\ntwo\n", "c2": "c\0", "d2": "D\n", "new/file": "hello\n\n" });
  assert.equal((await Deno.stat(`${t.workspace}/d2`)).mode & 0o777, 0o750);
});

Deno.test("a V4A hunk finds its place", async () => {
  await using t = await testRuntime();
  const twice = "class A\n def f\n  x\nclass B\n def f\n  x\n";
  const cases = [
    [twice, "@@ class B @@\n-  x\n+  y", "class A\n def f\n  x\nclass B\n def f\n  y\n"],
    [twice, "@@ class B\n@@ def f\n+  y", "class A\n def f\n  x\nclass B\n def f\n  y\n  x\n"],
    [twice, "@@\n class B\n@@\n-  x", "class A\n def f\n  x\nclass B\n def f\n"],
    ["x\nx\n", "-x\n+y\n*** End of File", "x\ny\n"],
    ["a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A", "A\nb\nC\n"],
    ["a\nb\nc\n", "@@ -1,2 +1,2 @@\n-a\n+A\n b\n@@\n b\n-c\n+C", "A\nb\nC\n"],
    ["a\n\nb\n", "a\n\n-b\n+B", "a\n\nB\n"],
    ["a\nb\n", " a\n\n-b\n+B\n\\ No newline at end of file", "a\nB\n"],
    ["a\r\nb", "+c", "a\r\nb\r\nc"],
    ["a\nb\r\nc\n", " a\r\n-b\r\n+B\r\n c\r\n+d\r\n", "a\nB\r\nc\nd\n"],
    ["    a \n    b\n", " a\n-b\n+c", "    a \n    c\n"],
    ["*** End Patch\n", "-*** End Patch\n+@@", "@@\n"],
  ];

  for (const [before, body, after] of cases) {
    await Deno.writeTextFile(`${t.workspace}/a`, before);
    await t.call("patch", { patch: `*** Update File: a\n${body}` });
    assert.equal(await Deno.readTextFile(`${t.workspace}/a`), after);
  }
});

Deno.test("a V4A patch with one bad operation changes nothing", async () => {
  const files = { "a": "x\nx\n", "b": "b\n", "two": "def a\n  1\ndef b\n  2\n" };
  await using t = await testRuntime({ files });
  await Deno.symlink("b", `${t.workspace}/link`);
  const cases = [
    ["*** Update File: a\n-x\n+y", /a: Hunk 1 matches 2 places/],
    ["*** Update File: a\n-absent\n+y", /Hunk 1 was not found/],
    ["*** Update File: a\n@@ absent\n+y", /no line is "absent"/],
    ["*** Update File: two\n@@ def b\n-  1\n+  9", /fits only at line 2, above the line that it names/],
    ["*** Update File: a", /has no line that starts with/],
    ["*** Update File: a\n*** Rename: c\n+y", /not a V4A instruction/],
    ["*** Add File: b\n+y", /b already exists/],
    ["*** Add File: c\nforgot the plus", /must start with "\+"/],
    ["*** Move File: a -> b", /b already exists/],
    ["*** Move File: a", /OLD -> NEW/],
    ["*** Delete File: gone", /gone does not exist/],
    ["*** Delete File: link", /symbolic link/],
    ["*** Delete File: a\0b", /not a valid file name/],
  ];

  for (const [operation, message] of cases) {
    await assert.rejects(t.call("patch", { patch: `*** Add File: first\n+1\n${operation}\n` }), { message });
  }
  assert.deepEqual(filesIn(t.workspace), { ...files, "link": "b\n" });
});
