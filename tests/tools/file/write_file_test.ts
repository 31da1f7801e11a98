import assert from "node:assert/strict";
import * as fc from "fast-check";
import { testRuntime } from "../../support/runtime.ts";
import { bytesOf, filesIn, utf16 } from "./workspace_files.ts";

Deno.test("write_file writes exactly what it is given, line-number prefixes too", async () => {
  await using t = await testRuntime();
  const content = "1|réd\r\n2|blue";

  assert.deepEqual(await t.call("write_file", { path: "d/a", content }), { bytes_written: 14, dirs_created: true });
  assert.deepEqual(await t.call("write_file", { path: "d/b", content: "" }), { bytes_written: 0, dirs_created: false });
  assert.deepEqual(filesIn(t.workspace), { "d/a": content, "d/b": "" });
});

Deno.test("write_file encodes as asked", async () => {
  await using t = await testRuntime();
  const cases = [
    ["base64", "AP8=\n", bytesOf("\0\xff")],
    ["utf-8-sig", "a", bytesOf("\xef\xbb\xbfa")],
    ["utf-16", "é", utf16("\uFEFFé")],
    ["cp1252", "€?", bytesOf("\x80?")],
    ["shift_jis", "日", bytesOf("\x93\xfa")],
  ];

  for (const [encoding, content, bytes] of cases) {
    await t.call("write_file", { path: "a", content, encoding });
    assert.deepEqual(await Deno.readFile(`${t.workspace}/a`), bytes);
  }
});

Deno.test("write_file refuses what it would damage, and keeps the old file", async () => {
  await using t = await testRuntime({ files: { "a": "old" } });
  const cases = [
    [{ content: "ok\n中", encoding: "latin1" }, /cannot hold "中" \(U\+4E2D\) on line 2/],
    [{ content: "😀", encoding: "ascii" }, /U\+1F600/],
    [{ content: "\uFFFD", encoding: "cp1252" }, /U\+FFFD/],
    [{ content: "😀\ud800" }, /surrogate.*U\+D800/],
    [{ content: "not base64!", encoding: "base64" }, /not base64/],
    [{ content: "x", path: "folder/" }, /slash/],
  ];

  for (const [args, message] of cases) {
    await assert.rejects(t.call("write_file", { path: "a", ...args }), { code: "invalid_arguments", message });
  }
  assert.deepEqual(filesIn(t.workspace), { "a": "old" });
});

Deno.test("whatever read_file returns, write_file turns back into the same bytes", async () => {
  await using t = await testRuntime();
  const pieces = ["\xef\xbb\xbf", "\xff\xfe", "\xfe\xff", "a\0", "\0", "\0\0", "a", "\r", "\n", "\xc3\xa9", "\xd8"];

  const property = fc.asyncProperty(fc.array(fc.constantFrom(...pieces)), async (parts) => {
    const bytes = bytesOf(parts.join(""));
    await Deno.writeFile(`${t.workspace}/a`, bytes);

    const asText = await t.call("read_file", { path: "a" }).catch((error) => assert.match(error.message, /base64/));
    const { content, encoding } = asText?.encoding
      ? asText
      : await t.call("read_file", { path: "a", encoding: "base64" });
    await t.call("write_file", { path: "b", content, encoding });
    assert.deepEqual(await Deno.readFile(`${t.workspace}/b`), bytes);
  });
  await fc.assert(property, { seed: 2, numRuns: 200 });
});
