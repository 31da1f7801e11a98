import assert from "node:assert/strict";
import { EnvFiles } from "../../../runtime/policy/env_files.ts";
import { mockMachine } from "../../support/machine.ts";
import { createLocalFiles } from "../../../backends/machine/files/local_files.ts";
import { ripgrepSearch } from "../../../backends/machine/files/search/ripgrep_search.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { Secrets } from "../../../runtime/lib/secrets.ts";
import { parseArguments } from "../../../runtime/tool/arguments.ts";
import { fileTools } from "../../../tools/file/mod.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { filesIn } from "./workspace_files.ts";

/** The toolset on a backend and a home of the test's choosing. */
const localFiles = createLocalFiles();

function toolsetOn({ backend = localFiles, workspace, home = "/home/me" }) {
  const secrets = new Secrets({ secrets: {}, env: {}, passed: [] });
  const tools = fileTools({ secrets, envFiles: new EnvFiles(secrets), judgeSearch: () => () => undefined });
  const find = (name) => tools.find((tool) => tool.name === name);
  const scope = {
    machine: mockMachine({ workspace, home, files: () => backend, search: () => ripgrepSearch({ exclude: [] }) }),
  };

  return {
    pathsOf: (name, args) => find(name).intent(parseArguments(find(name), args), scope).paths,
    async call(name, args, signal = new AbortController().signal) {
      const result = await find(name).run(parseArguments(find(name), args), { scope, signal });
      return find(name).output.parse(result);
    },
  };
}

Deno.test("intent gives every path that a call touches, resolved", () => {
  const { pathsOf } = toolsetOn({ workspace: "/w" });
  const read = (path) => ({ path, access: "read" });
  const write = (path) => ({ path, access: "write" });

  assert.deepEqual(pathsOf("read_file", { path: "a/../../b" }), [read("/b")]);
  assert.deepEqual(pathsOf("write_file", { path: "~//a", content: "" }), [write("/home/me/a")]);
  assert.deepEqual(pathsOf("list_files", { path: "~other" }), [read("/w/~other")]);
  assert.deepEqual(pathsOf("search_files", { pattern: "x" }), [read("/w")]);
  assert.deepEqual(pathsOf("patch", { path: "a", old_string: "x", new_string: "" }), [write("/w/a")]);
  assert.deepEqual(pathsOf("patch", { patch: "*** Move File: a -> ../b\n*** Delete File: ./a" }), [
    write("/w/a"),
    write("/b"),
  ]);
  assert.deepEqual(pathsOf("patch", { patch: "diff --git a/a b/b\ncopy from a\ncopy to b\n" }), [
    read("/w/a"),
    write("/w/b"),
  ]);
});

Deno.test("~ is the home that the toolset was given, and a folder named ~ stays reachable", async () => {
  await using folder = await scratchFolder({ "w/~/a": "tilde" });
  const { call } = toolsetOn({ workspace: `${folder.path}/w`, home: `${folder.path}/home` });

  await call("write_file", { path: "~/a", content: "home" });
  assert.deepEqual(filesIn(folder.path), { "w/~/a": "tilde", "home/a": "home" });

  const { files } = await call("search_files", { pattern: "a", target: "files" });
  assert.equal((await call("read_file", { path: files[0] })).content, "tilde");
  assert.equal((await call("list_files", { path: "~" })).entries[0].path, `${folder.path}/home/a`);
});

Deno.test("read_file asks its backend once", async () => {
  await using folder = await scratchFolder({ "a": "x" });
  const paths = [];
  const read = (path, range) => {
    paths.push(path);
    return localFiles.read(path, range);
  };

  await toolsetOn({ backend: { read }, workspace: folder.path }).call("read_file", { path: "a" });
  assert.deepEqual(paths, [`${folder.path}/a`]);
});

Deno.test("a patch that is aborted midway puts back what it deleted, and frees its files", async () => {
  const files = { "a": "a", "b": "b" };
  await using folder = await scratchFolder(files);
  const controller = new AbortController();
  const remove = (path) => localFiles.remove(path).then(() => controller.abort(new Error("cancelled")));
  const { call } = toolsetOn({ backend: { ...localFiles, remove }, workspace: folder.path });
  const patch = "*** Delete File: a\n*** Delete File: b";

  await assert.rejects(call("patch", { patch }, controller.signal), { message: "cancelled" });
  assert.deepEqual(filesIn(folder.path), files);
  assert.deepEqual((await call("patch", { patch })).files_deleted, ["a", "b"]);
});

Deno.test("a patch that cannot be put back says which files changed", async () => {
  await using folder = await scratchFolder({ "a": "x\n", "b": "x\n" });
  let writes = 0;
  const write = (path, file) => {
    return writes++ === 0 ? localFiles.write(path, file) : Promise.reject(new ToolError("failed", "The disk is gone."));
  };
  const { call } = toolsetOn({ backend: { ...localFiles, write }, workspace: folder.path });

  await assert.rejects(call("patch", { patch: "*** Update File: a\n+y\n*** Update File: b\n+y" }), {
    code: "outcome_unknown",
    message: "The disk is gone. These files were changed and could not be put back: a.",
  });
});
