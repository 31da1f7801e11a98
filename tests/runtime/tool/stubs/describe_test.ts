import assert from "node:assert/strict";
import { testRuntime } from "../../../support/runtime.ts";
import { awkwardTools } from "./awkward_tools.ts";

async function descriptionWith(options) {
  await using t = await testRuntime(options);
  return t.runtime.toolSchemas().find(({ name }) => name === "execute_code").description;
}

Deno.test("execute_code's description has the signatures of just the tools that can be called", async () => {
  const tools = awkwardTools.filter(({ name }) => ["list-items", "tree"].includes(name));
  const config = { memory: { memory_enabled: false, user_profile_enabled: false } };
  const description = await descriptionWith({ toolsets: ["code_execution", "memory"], tools, config });

  assert.deepEqual(description.split("\n\n").at(-1).split("\n").slice(1), [
    "list-items(page: int) -> str[]",
    "tree(name: str, children?: {name: str, children?: …[]}[]) -> {name: str, children?: {name: str, children?: …[]}[]}",
  ]);
  assert.doesNotMatch(description, /subprocess|open\(\)/);
});

Deno.test("execute_code's description promises files and programs as far as they are enabled", async () => {
  assert.match(await descriptionWith({}), /read and write the workspace\. subprocess runs/);
  assert.match(
    await descriptionWith({ toolsets: ["safe"] }),
    /glob read the workspace\. urllib\.request and requests work/,
  );
});

Deno.test("help and dir describe the enabled tools, and are not counted as calls", async () => {
  await using t = await testRuntime({ toolsets: ["read_file", "list_files", "code_execution"] });

  const one = await t.python("help(tools.read_file)\ndir(tools)");
  assert.deepEqual([one.result, one.tool_calls_made], [["list_files", "read_file"], 0]);
  assert.match(one.output, /read_file\(path: str, offset\?: int.*\) -> \{content: str/);
  assert.match(one.output, /offset: The first line to read.* Default: 1\./);

  assert.match((await t.python("help(tools)")).output, /list_files\(path\?: str/);
  assert.match((await t.python("help(tools.terminal)")).output, /No tool of this name is enabled/);
});
