import assert from "node:assert/strict";
import { defineTool, z } from "../../../../mod.ts";
import { manyTools } from "../../../support/many_tools.ts";
import { testRuntime } from "../../../support/runtime.ts";
import { awkwardTools } from "./awkward_tools.ts";

async function descriptionWith(options) {
  await using t = await testRuntime(options);
  return t.runtime.toolSchemas().find(({ name }) => name === "execute_code").description;
}

Deno.test("execute_code's description has the signatures of just the tools that can be called", async () => {
  const tools = awkwardTools.filter(({ name }) => ["list-items", "tree"].includes(name))
    .map((tool) => ({ ...tool, description: "" }));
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
    /glob read the workspace\. urllib\.request, requests and httpx work/,
  );
});

Deno.test("the user's tools come first, each with its first sentence, and a shared result is stated once", async () => {
  const output = z.object({ id: z.string(), balance: z.number(), currency: z.string() });
  const input = z.object({ order: z.string(), amount: z.number() });
  const tools = Object.entries({
    refund: "The amount is in CENTS, e.g. 1.5\n  is too little. It cannot be undone.",
    charge: "Charges a card\n\nArgs: none",
  }).map(([name, description]) => defineTool({ name, description, effects: [], input, output, run() {} }));
  const lines = (await descriptionWith({ tools })).split("\n\n").at(-1).split("\n").slice(1);

  assert.deepEqual(lines.slice(0, 2), [
    "refund(order: str, amount: float) -> Result1  # The amount is in CENTS, e.g. 1.5 is too little.",
    "charge(order: str, amount: float) -> Result1  # Charges a card",
  ]);
  assert.deepEqual(lines.filter((line) => line.includes("balance")), [
    "Result1 = {id: str, balance: float, currency: str}",
  ]);
  assert.match(lines.find((line) => line.startsWith("search_files(")), /limit\?: int = 50, offset\?: int,/);
});

Deno.test("fields that many results start with are stated once", async () => {
  const description = await descriptionWith({ toolsets: ["code_execution", "browser"] });

  assert.match(description, /^browser_click\(ref: str\) -> \{\.\.\.Common, clicked: str\}/m);
  assert.deepEqual(description.match(/^.*pending_dialogs\?: any.*$/gm), [
    "Common = {success: bool, url: str, title: str, dialogs?: any[], pending_dialogs?: any[]}",
  ]);
});

Deno.test("the tools that most scripts use are listed however many others there are", async () => {
  const description = await descriptionWith({ tools: manyTools(200) });

  for (const name of ["service0_create_invoice", "read_file", "search_files", "patch", "terminal"]) {
    assert.ok(description.includes(`\n${name}(`), name);
  }
  assert.match(description, /And \d+ more: service1… \(50\)/);
});

Deno.test("execute_code's description names the packages that can be imported", async () => {
  const packages = ["tabulate>=0.9", "pydantic[email]", "/wheels/acme-1.0-py3-none-any.whl"];

  assert.match(
    await descriptionWith({ config: { sandbox: { python: { packages } } } }),
    /standard library.* also has tabulate, pydantic, acme\. Well-known packages .* such as pandas, /,
  );
  assert.match(await descriptionWith({ toolsets: ["code_execution"] }), /such as numpy, .* pandas, may be unavailable/);
  assert.match(
    await descriptionWith({ config: { sandbox: { auto_install: false } } }),
    /threads\. Name any other package/,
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
