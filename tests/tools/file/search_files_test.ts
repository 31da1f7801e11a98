import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { bytesOf, MIXED_FILES, utf16 } from "./workspace_files.ts";

const files = { "a.py": "cat\r\ndog\r\ncat 2\r\n", "d/b.txt": "a cat\n", "d/c.py": "bird\n", ".hidden": "cat\n" };
const NONE_SKIPPED = { binary: 0, hidden: 0, ignored: 0, links: 0, unreadable: 0 };
const NOTHING = { total_count: 0, matches: [], files: [], counts: {}, truncated: false, skipped: NONE_SKIPPED };

Deno.test("search_files answers in each of Hermes' modes, with empty lists present", async () => {
  await using t = await testRuntime({ files });
  const matches = [{ path: "a.py", line: 1, content: "cat" }, { path: "d/b.txt", line: 1, content: "a cat" }];
  const skipped = { ...NONE_SKIPPED, hidden: 1 };
  const hint = 'Some paths were skipped (hidden: 1, such as .hidden). To search one, pass it as path. The glob "*" ' +
    "takes in all that is hidden or ignored.";
  const cases = [
    [{ pattern: "unicorn" }, { skipped, hint }],
    [{ pattern: "cat$", target: "grep", file_glob: null }, { matches, total_count: 2, skipped }],
    [{ pattern: "cat", file_glob: "*.txt" }, { matches: matches.slice(1), total_count: 1 }],
    [{ pattern: "cat", path: "d/b.txt" }, { matches: matches.slice(1), total_count: 1 }],
    [{ pattern: "cat", output_mode: "files_only" }, { files: ["a.py", "d/b.txt"], total_count: 2, skipped }],
    [{ pattern: "cat", output_mode: "count" }, { counts: { "a.py": 2, "d/b.txt": 1 }, total_count: 3, skipped }],
    [{ pattern: "*.py", target: "find" }, { files: ["a.py", "d/c.py"], total_count: 2 }],
    [{ pattern: "d/*.py", target: "files" }, { files: ["d/c.py"], total_count: 1 }],
  ];

  for (const [args, expected] of cases) {
    assert.deepEqual(await t.call("search_files", args), { ...NOTHING, ...expected });
  }
});

Deno.test("search_files pages by match, and keeps each match's context", async () => {
  await using t = await testRuntime({ files: { "a": "x\n2\n3\n4\nx\n6\n7\n8\nx\n" } });

  assert.deepEqual(await t.call("search_files", { pattern: "x", context: 1, offset: 1, limit: 1 }), {
    ...NOTHING,
    matches: [
      { path: "a", line: 4, content: "4", is_context: true },
      { path: "a", line: 5, content: "x" },
      { path: "a", line: 6, content: "6", is_context: true },
    ],
    total_count: 3,
    truncated: true,
    hint: "Pass offset 2 for more.",
  });
});

Deno.test("search_files takes no pattern or name for an option", async () => {
  await using t = await testRuntime({ files: { "-": "--version\n", "--files": "--version\n", "a\n1:b": "--version" } });

  assert.deepEqual((await t.call("search_files", { pattern: "--version", output_mode: "count" })).counts, {
    "-": 1,
    "--files": 1,
    "a\n1:b": 1,
  });
  for (const path of ["-", "--files"]) {
    const { matches } = await t.call("search_files", { pattern: "--version", path });
    assert.deepEqual(matches, [{ path, line: 1, content: "--version" }]);
  }
});

Deno.test("search_files copes with other encodings, binary files, long lines, links and pipes", async () => {
  await using t = await testRuntime({
    files: {
      "a-late-binary": `cat\n${"filler\n".repeat(30_000)}\0`,
      "binary": "cat\0",
      "latin": bytesOf("cat \xe9\n"),
      "long": `cat${"x".repeat(1_000_000)}`,
      "wide": utf16("\uFEFFcat é\r\n"),
    },
  });
  await Deno.symlink("wide", `${t.workspace}/link`);
  await new Deno.Command("mkfifo", { args: [`${t.workspace}/pipe`] }).output();

  const { matches } = await t.call("search_files", { pattern: "cat" });
  assert.deepEqual(matches.map(({ path, content }) => [path, content]), [
    ["a-late-binary", "cat"],
    ["latin", "cat \\xE9"],
    ["long", `cat${"x".repeat(1997)} [... omitted end of long line]`],
    ["wide", "cat é"],
  ]);

  await Deno.writeTextFile(`${t.workspace}/utf8`, "é 猫 😀\n");
  const { files: found, hint } = await t.call("search_files", { pattern: "é", output_mode: "files_only" });
  assert.deepEqual(found, ["utf8", "wide"]);
  assert.match(hint, /not Unicode \(1, such as latin\), only ASCII text can match/);
  await assert.rejects(t.call("search_files", { pattern: "cat", path: "pipe" }), { message: /not a regular file/ });
});

Deno.test("search_files says what is wrong with a query", async () => {
  await using t = await testRuntime({ files });
  const search = (args) => t.call("search_files", { pattern: "cat", ...args });

  await assert.rejects(search({ pattern: "f(" }), { code: "invalid_arguments", message: /unclosed group/ });
  await assert.rejects(search({ file_glob: "[" }), { code: "invalid_arguments", message: /glob/ });
  await assert.rejects(search({ path: "gone" }), { code: "not_found" });
});

Deno.test("search_files enters the hidden and ignored folders that a glob starts with, but never .git", async () => {
  const found = [".github/.w/c.yml", "vendor/x/a.yml"];
  const files = Object.fromEntries([...found, ".git/b.yml", ".other/b.yml"].map((path) => [path, "hit"]));
  await using t = await testRuntime({ files: { ...files, ".gitignore": "vendor\n" } });
  const named = async (pattern) => (await t.call("search_files", { pattern, target: "files" })).files;

  assert.deepEqual([...await named(".github/.w/*.yml"), ...await named("./vendor/**/*.yml")], found);
  assert.deepEqual([await named(".git/*"), await named("**/*.yml")], [[], []]);
  assert.equal((await t.call("search_files", { pattern: "hit", file_glob: "vendor/**" })).total_count, 1);
});

Deno.test("search_files finds every match in what read_file takes for text, in each mode", async () => {
  await using t = await testRuntime({ files: MIXED_FILES });
  const search = (args) => t.call("search_files", { pattern: "needle", ...args });
  const lines = {
    "text/a plain": [1],
    "text/after the sample": [1, 3],
    "text/late.log": [1, 60_003, 60_004],
    "text/marked": [2],
    "text/only later.log": [30_002],
    "text/utf-16be": [2],
    "text/utf-16le": [2],
    "text/z plain": [1],
  };

  for (const path of Object.keys(MIXED_FILES)) {
    const isText = await t.call("read_file", { path }).then(() => true, () => false);
    assert.equal(isText, !path.startsWith("binary/"), path);
  }

  for (const path of [".", ...Object.keys(lines)]) {
    const expected = Object.entries(lines).filter(([name]) => path === "." || name === path);
    const { matches } = await search({ path });

    assert.deepEqual(
      matches.map(({ path, line }) => [path, line]),
      expected.flatMap(([name, numbers]) => numbers.map((line) => [name, line])),
    );
    assert.deepEqual((await search({ path, output_mode: "files_only" })).files, expected.map(([name]) => name));
    assert.deepEqual(
      Object.entries((await search({ path, output_mode: "count" })).counts),
      expected.map(([name, { length }]) => [name, length]),
    );
  }

  assert.partialDeepStrictEqual(await search({ offset: 4, limit: 1 }), {
    matches: [{ path: "text/late.log", line: 60_003, content: "needle" }],
    total_count: 11,
    skipped: { ...NONE_SKIPPED, binary: 3, unreadable: 1 },
    hint:
      "Pass offset 5 for more. Some files could not be searched: ./utf-32: UTF-32 cannot be searched. Use read_file",
  });
});

Deno.test("search_files counts what it skips, and searches it when it is named", async () => {
  const hit = ["a.png", ".env", ".cache/a.py", ".git/config", "a.o", "built/a.py", "built/.deep/a.py", "src/a.py"];
  const files = Object.fromEntries(hit.map((path) => [path, path === "a.png" ? "\0\0\0\0hit" : "hit"]));
  await using t = await testRuntime({ files: { ...files, ".gitignore": "*.o\nbuilt\n" } });
  await Deno.mkdir(`${t.workspace}/only links`);
  await Deno.symlink("../src", `${t.workspace}/only links/folder`);
  await Deno.symlink("../src", `${t.workspace}/built/folder`);
  await Deno.symlink("src/a.py", `${t.workspace}/file`);
  const search = (args) => t.call("search_files", { pattern: "hit", ...args });

  for (
    const [args, skipped] of [
      ...["content", "count", "files_only"].map((output_mode) => {
        return [{ output_mode }, { binary: 1, hidden: 4, ignored: 2, links: 2 }];
      }),
      [{ file_glob: "*.py" }, { hidden: 2, ignored: 1, links: 2 }],
      [{ pattern: "*.py", target: "files" }, { hidden: 2, ignored: 1, links: 2 }],
      [{ file_glob: "!*.png" }, { hidden: 4, ignored: 2, links: 2 }],
      [{ file_glob: "src/*.py" }, {}],
      [{ file_glob: "built/*.py" }, { hidden: 1, links: 1 }],
      [{ file_glob: "*" }, { binary: 1, hidden: 1, links: 3 }],
    ]
  ) {
    assert.deepEqual((await search(args)).skipped, { ...NONE_SKIPPED, ...skipped }, JSON.stringify(args));
  }

  const { hint } = await search({ pattern: "absent" });
  const named = Array.from(hint.matchAll(/such as ([^;)]+)/g), ([, path]) => path);
  assert.deepEqual(named, ["a.png", ".cache", "a.o", "file"]);
  for (const path of [...named, "only links/folder"]) assert.equal((await search({ path })).total_count, 1, path);
});

Deno.test("search_files keeps the order of many matching files, whatever their names", async () => {
  const odd = ["a b ", "a\t", "a\u00a0", "a\\", "[a]", "{a,b}", "!a", "#a", "*", "é/ü", "a/b", "a.b", "b\\/c", "a\nb"];
  const paths = [...odd, ...Array.from({ length: 1500 }, (_, n) => `many/${"x".repeat(100)}${1000 + n}`)];
  const files = Object.fromEntries(paths.map((path) => [path, "hit"]));
  await using t = await testRuntime({ files: { ...files, "many/controls": "hit\x01\x01\x01\x01" } });

  const listed = (await t.call("search_files", { pattern: "*", target: "files", limit: 2000 })).files;
  const { matches, skipped } = await t.call("search_files", { pattern: "hit", limit: 2000 });
  assert.deepEqual(matches.map(({ path }) => path), listed.filter((path) => path !== "many/controls"));
  assert.deepEqual([matches.length, skipped.binary], [paths.length, 1]);
});
