import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { bytesOf, utf16, utf32 } from "./workspace_files.ts";

const MIB = 1024 * 1024;

Deno.test("read_file gives the text raw and whole", async () => {
  await using t = await testRuntime({ files: { "a": "red\r\nblue\n1|é", "empty": "", "mac": "a\rb\r" } });

  assert.deepEqual(await t.call("read_file", { path: "a" }), {
    content: "red\r\nblue\n1|é",
    total_lines: 3,
    file_size: 14,
    is_binary: false,
    truncated: false,
    encoding: "utf-8",
  });
  assert.partialDeepStrictEqual(await t.call("read_file", { path: "empty" }), { content: "", total_lines: 0 });
  assert.partialDeepStrictEqual(await t.call("read_file", { path: "mac" }), { content: "a\rb\r", total_lines: 2 });
});

Deno.test("read_file pages and numbers lines", async () => {
  await using t = await testRuntime({ files: { "a": "one\r\ntwo\r\n\r\nfour\r\n" } });
  const read = (args) => t.call("read_file", { path: "a", ...args });

  assert.partialDeepStrictEqual(await read({ offset: 2, limit: 2, line_numbers: true }), {
    content: "2|two\r\n3|\r\n",
    total_lines: 4,
    truncated: true,
    hint: "Pass offset 4 to read on.",
  });
  assert.partialDeepStrictEqual(await read({ offset: 4, limit: 1 }), { content: "four\r\n", truncated: false });
  assert.partialDeepStrictEqual(await read({ offset: 9 }), { content: "", hint: "The file ends at line 4." });
  await assert.rejects(read({ offset: 0 }), { code: "invalid_arguments", message: /offset/ });
});

Deno.test("read_file detects each Unicode form, and write_file restores its bytes", async () => {
  const text = "name,città\r\n😀,\uFFFD\n";
  const files = {
    "utf-8-bom": new TextEncoder().encode(`\uFEFF${text}`),
    "utf-16le-bom": utf16(`\uFEFF${text}`),
    "utf-16be-bom": utf16(`\uFEFF${text}`, false),
    "utf-32le-bom": utf32(`\uFEFF${text}`),
    "utf-32be-bom": utf32(`\uFEFF${text}`, false),
    "utf-16le": utf16(text),
    "utf-16be": utf16(text, false),
    "utf-32le": utf32(text),
    "utf-32be": utf32(text, false),
  };
  await using t = await testRuntime({ files });

  for (const [path, bytes] of Object.entries(files)) {
    const { content, encoding, hint } = await t.call("read_file", { path });
    assert.deepEqual([content, encoding], [text, path]);
    assert.equal(hint === undefined, path.endsWith("-bom"));

    await t.call("write_file", { path: "copy", content, encoding });
    assert.deepEqual(await Deno.readFile(`${t.workspace}/copy`), bytes);
  }
});

Deno.test("read_file refuses a legacy encoding until it is named", async () => {
  const cases = [["windows-1252", "caf\xe9 \x80", "café €"], ["GBK", "\xd6\xd0\xce\xc4", "中文"]];

  for (const [encoding, bytes, text] of cases) {
    await using t = await testRuntime({ files: { "a": bytesOf(`ok\n${bytes}\n`) } });

    await assert.rejects(t.call("read_file", { path: "a" }), { message: /not valid UTF-8 \(see line 2\).*encoding/ });
    assert.equal((await t.call("read_file", { path: "a", encoding })).content, `ok\n${text}\n`);
  }
});

Deno.test("read_file refuses damaged text and unknown encodings", async () => {
  const files = { "cut": bytesOf("\xff\xfea\0b"), "half": utf16("\uFEFFa\ud800b"), "gbk": bytesOf("ab\xd6") };
  await using t = await testRuntime({ files });

  await assert.rejects(t.call("read_file", { path: "cut" }), { message: /not valid UTF-16LE.*damaged/ });
  await assert.rejects(t.call("read_file", { path: "half" }), { message: /damaged/ });
  await assert.rejects(t.call("read_file", { path: "gbk", encoding: "gbk" }), { message: /not valid GBK/ });

  for (const encoding of ["klingon", "hex", "constructor", ""]) {
    await assert.rejects(t.call("read_file", { path: "gbk", encoding }), { code: "invalid_arguments" });
  }
});

Deno.test("read_file does not take unmarked UTF-16 in another script for UTF-8", async () => {
  await using t = await testRuntime({ files: { "a": utf16("Привет") } });

  await assert.rejects(t.call("read_file", { path: "a" }), { message: /binary.*utf-16le/ });
  assert.equal((await t.call("read_file", { path: "a", encoding: "UTF_16_LE" })).content, "Привет");
});

Deno.test("read_file refuses a binary file as text, and gives its bytes as base64", async () => {
  const png = bytesOf("\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
  await using t = await testRuntime({ files: { "a.png": png, "samples": Uint8Array.of(1, 0, 2, 0, 3, 0) } });

  for (const path of ["a.png", "samples"]) {
    for (const args of [{}, { offset: 2, limit: 1 }, { line_numbers: true }]) {
      await assert.rejects(t.call("read_file", { path, ...args }), {
        code: "failed",
        message: /is binary \(\d+ bytes\).*"base64".*character set/,
      });
    }
  }

  const read = (args) => t.call("read_file", { path: "a.png", encoding: "base64", ...args });
  assert.partialDeepStrictEqual(await read(), { content: png.toBase64(), is_binary: true, truncated: false });
  assert.partialDeepStrictEqual(await read({ offset: 2, limit: 3 }), { content: btoa("PNG"), truncated: true });
});

Deno.test("a script that reads a binary file and writes it back cannot empty it", async () => {
  const png = bytesOf("\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
  await using t = await testRuntime({ files: { "a.png": png } });

  const run = await t.python(`tools.write_file(path="a.png", content=tools.read_file(path="a.png")["content"])`);
  assert.match(run.error, /ToolError: a\.png is binary.*base64/);
  assert.deepEqual(await Deno.readFile(`${t.workspace}/a.png`), png);
});

Deno.test("read_file says when writing its content back in the named encoding would give other bytes", async () => {
  const files = { "twice": bytesOf("\x87\x90\n"), "once": bytesOf("\x81\xe0\n"), "marked": bytesOf("\xef\xbb\xbfa") };
  await using t = await testRuntime({ files });
  const hintOf = async (path, encoding) => (await t.call("read_file", { path, encoding })).hint;

  assert.match(await hintOf("twice", "shift_jis"), /would change some bytes.*base64/);
  assert.match(await hintOf("marked", "latin1"), /read as utf-8, as its byte order mark says, and not as latin1/);
  assert.deepEqual([await hintOf("once", "shift_jis"), await hintOf("marked", "utf-8")], [undefined, undefined]);
});

Deno.test("read_file refuses an oversize file whole, but pages through it", async () => {
  const line = `${"é".repeat(500)}\n`;
  const escapes = `${"a".repeat(8000)}${"\x01".repeat(11 * MIB)}`;
  await using t = await testRuntime({ files: { "big": line.repeat(70_000), escapes } });

  for (const args of [{ path: "big" }, { path: "big", encoding: "base64" }, { path: "escapes" }]) {
    await assert.rejects(t.call("read_file", args), { code: "limit_exceeded", message: /offset and limit/ });
  }

  // Line 4191 spans the first two chunks, which part inside a character.
  assert.partialDeepStrictEqual(
    await t.call("read_file", { path: "big", offset: 4190, limit: 3, line_numbers: true }),
    {
      content: `4190|${line}4191|${line}4192|${line}`,
      total_lines: 70_000,
      file_size: 70_070_000,
    },
  );
});

Deno.test("read_file names similar files for a missing one", async () => {
  const files = { "src/config.yaml": "", "src/main.py": "", "src/a": "", "src/b": "", "src/c": "" };
  await using t = await testRuntime({ files });

  await assert.rejects(t.call("read_file", { path: "src/config.yml" }), {
    code: "not_found",
    message: /^src\/config.yml does not exist. Similar files: src\/config.yaml/,
  });
  await assert.rejects(t.call("read_file", { path: "no/such" }), { code: "not_found" });
  await assert.rejects(t.call("read_file", { path: "src" }), { message: /is a folder/ });
  await assert.rejects(t.call("read_file", { path: "a\0b" }), { code: "invalid_arguments" });
});
