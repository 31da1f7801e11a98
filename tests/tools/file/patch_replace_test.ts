import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { bytesOf, filesIn, utf16 } from "./workspace_files.ts";

Deno.test("patch replaces text, and shows the diff", async () => {
  await using t = await testRuntime({ files: { "a": "one\ntwo\n" } });
  const args = { mode: "replace", path: "a", old_string: "two", new_string: "$& $1", patch: null };

  assert.deepEqual(await t.call("patch", args), {
    success: true,
    diff: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+$& $1\n",
    files_modified: ["a"],
    files_created: [],
    files_deleted: [],
  });
});

Deno.test("patch fits a replacement to the file's line ends and indentation", async () => {
  await using t = await testRuntime();
  const cases = [
    ["a a a", "a", "", true, "  "],
    ["aaaaa", "aa", "b", true, "bba"],
    ["a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", false, "a\r\nx\r\nb\r\nc\r\n"],
    ["a\r\nb", "b", "b\nc", false, "a\r\nb\r\nc"],
    ["a\r\nb\r\n", "\nb", "\nc", false, "a\r\nc\r\n"],
    ["a\nb\r\nc\nd\r\n", "a\nb\nc\n", "new\na\nb\nC\n", false, "new\na\nb\r\nC\nd\r\n"],
    ["a\nb\na\r\nb\r\n", "a\nb", "x\ny", true, "x\ny\nx\r\ny\r\n"],
    ["a\nb\na\r\nb\r\n", "a\nb", "x\ny", false, "x\ny\na\r\nb\r\n"],
    ["a\r\nb\r\n", "\r\n", "\n", true, "a\nb\n"],
    ["a\rb\r", "a\nb", "a\nx\nb", false, "a\rx\rb\r"],
    ["x  = 1\nx = 1\n", "x = 1", "x = 2", false, "x  = 1\nx = 2\n"],
    ["        a\n        b\n", "    a\n    b", "    a\n    b\nc", false, "        a\n        b\n    c\n"],
    ["  a\n  b\n", "    a\n    b", "    a\n  b\nc", false, "  a\nb\nc\n"],
    ["\t\ta\n\t\tb\n", "    a\n    b", "    a\n        b\nc", false, "\t\ta\n\t\t\tb\n\tc\n"],
    ["\ta\n\t\tb\n", "a\n  b", "a\n  b\n    c", false, "\ta\n\t\tb\n\t\t\tc\n"],
    ["  a\n    b\n", "\ta\n\t\tb", "\ta\n\t\tb\n\t\t\tc\nd", false, "  a\n    b\n      c\nd\n"],
    ["\tif a:  \r\n\t\tb\r\n", "if a:\n    b", "if a:\n    c\nd", false, "\tif a:\r\n\t\tc\r\n\td\r\n"],
  ];

  for (const [before, old_string, new_string, replace_all, after] of cases) {
    await Deno.writeTextFile(`${t.workspace}/a`, before);
    await t.call("patch", { path: "a", old_string, new_string, replace_all });
    assert.equal(await Deno.readTextFile(`${t.workspace}/a`), after);
  }
});

Deno.test("patch refuses a replacement that is in doubt", async () => {
  const files = { "a": "x = 1\ny\nx = 1\n", "b": "aaa", "nested": "if a:\n  b\nc\n", "binary": "x\0\0\0y" };
  await using t = await testRuntime({ files });
  const cases = [
    [{ old_string: "x = 1" }, /matches 2 places \(lines 1, 3\).*replace_all/],
    [{ path: "b", old_string: "aa" }, /matches 2 places/],
    [{ old_string: "x  =  1", replace_all: true }, /white space.*2 places/],
    [{ path: "nested", old_string: "if a:\nb" }, /line 2 is " {2}b", not "b"/],
    [{ old_string: "absent" }, /not found/],
    [{ old_string: "" }, /empty/],
    [{ old_string: "z" }, /the same/],
    [{ old_string: "y", new_string: null }, /new_string/],
    [{ old_string: "y", patch: "x" }, /not both/],
    [{ path: "binary", old_string: "x" }, /is binary/],
    [{ path: "gone", old_string: "x" }, /does not exist/],
  ];

  for (const [args, message] of cases) {
    await assert.rejects(t.call("patch", { path: "a", new_string: "z", ...args }), { message });
  }
  assert.deepEqual(filesIn(t.workspace), files);
});

Deno.test("patch keeps a file's encoding and byte order mark, in every format", async () => {
  await using t = await testRuntime();
  const encodings = [
    [undefined, (text) => new TextEncoder().encode(`\uFEFF${text}`)],
    [undefined, (text) => utf16(`\uFEFF${text}`, false)],
    [undefined, utf16],
    ["latin1", bytesOf],
  ];
  const edits = [
    { path: "a", old_string: "café", new_string: "thé" },
    { patch: "--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n-café\n+thé\n crème\n" },
    { patch: "*** Update File: a\n-café\n+thé\n" },
  ];

  for (const [encoding, encode] of encodings) {
    for (const edit of edits) {
      await Deno.writeFile(`${t.workspace}/a`, encode("café\r\ncrème\r\n"));
      await t.call("patch", { ...edit, encoding });
      assert.deepEqual(await Deno.readFile(`${t.workspace}/a`), encode("thé\r\ncrème\r\n"));
    }
  }
});

Deno.test("patch never damages a legacy file", async () => {
  await using t = await testRuntime({ files: { "latin": bytesOf("a\xe9"), "japanese": bytesOf("a\x87\x90") } });
  const patch = (args) => t.call("patch", { path: "latin", old_string: "a", new_string: "b", ...args });

  await assert.rejects(patch(), { message: /not valid UTF-8.*encoding/ });
  await assert.rejects(patch({ encoding: "latin1", new_string: "中" }), { message: /cannot hold/ });
  await assert.rejects(patch({ encoding: "shift_jis", path: "japanese" }), { message: /would alter other text/ });
  assert.deepEqual(await Deno.readFile(`${t.workspace}/latin`), bytesOf("a\xe9"));
});

Deno.test("patch refuses work that would exhaust the host", async () => {
  const files = {
    "large": "ab".repeat(17 * 1024 * 1024),
    "tall": "\n".repeat(2_000_001),
    "wide": "a".repeat(1_000_001),
  };
  await using t = await testRuntime({ files });

  for (const [path, message] of [["large", /32 MiB/], ["tall", /lines/], ["wide", /times/]]) {
    const args = { path, old_string: "a", new_string: "b", replace_all: true };
    await assert.rejects(t.call("patch", args), { code: "limit_exceeded", message });
  }
});

Deno.test("parallel patches of one file lose no update, even through a link", async () => {
  const numbers = Array.from({ length: 30 }, (_, number) => number);
  await using t = await testRuntime({ files: { "a": numbers.map((number) => `<${number}>`).join("\n") } });
  await Deno.symlink("a", `${t.workspace}/link`);

  await Promise.all(numbers.map((number) => {
    return t.call("patch", { path: number % 2 ? "a" : "link", old_string: `<${number}>`, new_string: `${number}` });
  }));
  assert.equal(await Deno.readTextFile(`${t.workspace}/a`), numbers.join("\n"));
});
