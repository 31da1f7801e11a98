import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { bytesOf, utf16 } from "./workspace_files.ts";

const files = { "a.py": "cat\r\ndog\r\ncat 2\r\n", "d/b.txt": "a cat\n", "d/c.py": "bird\n", ".hidden": "cat\n" };
const NOTHING = { total_count: 0, matches: [], files: [], counts: {}, truncated: false };

Deno.test("search_files answers in each of Hermes' modes, with empty lists present", async () => {
  await using t = await testRuntime({ files });
  const matches = [{ path: "a.py", line: 1, content: "cat" }, { path: "d/b.txt", line: 1, content: "a cat" }];
  const cases = [
    [{ pattern: "unicorn" }, {}],
    [{ pattern: "cat$", target: "grep", file_glob: null }, { matches, total_count: 2 }],
    [{ pattern: "cat", file_glob: "*.txt" }, { matches: matches.slice(1), total_count: 1 }],
    [{ pattern: "cat", path: "d/b.txt" }, { matches: matches.slice(1), total_count: 1 }],
    [{ pattern: "cat", output_mode: "files_only" }, { files: ["a.py", "d/b.txt"], total_count: 2 }],
    [{ pattern: "cat", output_mode: "count" }, { counts: { "a.py": 2, "d/b.txt": 1 }, total_count: 3 }],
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
