import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";

Deno.test("the file tools meet the slips that callers make", async (t) => {
  await using test = await testRuntime({ files: { "src/a.py": "one\nTODO\n", "src/b.js": "TODO\n" } });
  const call = (name, args) => test.runtime.callTool(name, args);

  await t.step("a glob may start with ./", async () => {
    const named = await call("search_files", { pattern: "./src/*.py", target: "files" });
    const inside = await call("search_files", { pattern: "TODO", file_glob: "./src/*.py", output_mode: "files_only" });

    assert.deepEqual([named.files, inside.files], [["src/a.py"], ["src/a.py"]]);
  });

  await t.step("a glob that finds nothing by mistake says so, in each tool", async () => {
    const hints = {
      "*.py,*.js": /alternatives in braces/,
      "*.py *.js": /alternatives in braces/,
      "\\.py$": /not a regular expression/,
      "*.(py|js)": /not a regular expression/,
      ".py": /write \*\.py\*/,
      "src/*.py": /below path, which is src/,
      "lib\\*.py": /Put \/ between/,
      "*.{rs,go}": /^none$/,
    };

    for (const [glob, hint] of Object.entries(hints)) {
      const results = [
        await call("list_files", { path: "src", glob }),
        await call("search_files", { path: "src", pattern: glob, target: "files" }),
      ];
      for (const result of results) assert.match(result.hint ?? "none", hint, glob);
    }
  });

  await t.step("a search inside files does not blame a file's name for having no match", async () => {
    assert.equal((await call("search_files", { pattern: "absent", file_glob: "a.py" })).hint, undefined);
    assert.match((await call("search_files", { pattern: "TODO", file_glob: "*.py,*.js" })).hint, /braces/);
  });

  await t.step("an empty listing tells of the folders that it did not open", async () => {
    assert.match((await call("list_files", { glob: "*.py" })).hint, /Set recursive/);
    assert.equal((await call("list_files", { glob: "*.rs", recursive: true })).hint, undefined);
  });

  await t.step("other tools' names for arguments work", async () => {
    const args = { query: "TODO", directory: "src", include: "*.js", max_results: 5 };

    assert.deepEqual((await call("search_files", { ...args, output_mode: "files_with_matches" })).files, ["src/b.js"]);
    assert.equal((await call("read_file", { path: "src/a.py", start_line: 2 })).content, "TODO\n");
  });

  await t.step("an error names the way out", async () => {
    for (
      const [name, args, message] of [
        ["search_files", { pattern: "*.py" }, /add target "files"/],
        ["read_file", { path: "src/*.py" }, /takes no wildcards/],
        ["read_file", { path: "src\\a.py" }, /Put \/ between folders/],
        ["read_file", { path: "a.py" }, /^a.py does not exist. Call list_files/],
        ["read_file", { path: "src/a.py", offset: 0 }, /is number 1/],
        ["write_file", { path: "a.json", content: { a: 1 } }, /json.dumps/],
      ]
    ) await assert.rejects(call(name, args), { message });
  });
});
