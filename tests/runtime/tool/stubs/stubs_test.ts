import assert from "node:assert/strict";
import { pythonStubs } from "../../../../runtime/tool/stubs/python_stubs.ts";
import { typescriptStubs } from "../../../../runtime/tool/stubs/typescript_stubs.ts";
import { testCli } from "../../../support/cli.ts";
import { scratchFolder, testRuntime } from "../../../support/runtime.ts";
import { awkwardTools } from "./awkward_tools.ts";

const hasMypy = await new Deno.Command("sh", { args: ["-c", "mypy --version"] }).output().then((run) => run.success);

const PYTHON = {
  right: [
    "from pathlib import Path",
    "from typing import TYPE_CHECKING",
    "if TYPE_CHECKING: from talaria_tools import *",
    `text: str = tools.read_file(path=Path("a"), limit=None)["content"] + tools.read_file({"path": "a"})["content"]`,
    `size: int = _call_tool("terminal", {"cmd": "ls"})["exit_code"] + tools.list_items() + _call_tool("list_items")`,
    `names: list[str] = tools["list-items"](page=1) + [tools.delete(), tools["class"](), tools["2fa"](), tools.str()]`,
    `name: str = tools.tree(name="a", children=[{"name": "b", "children": []}])["children"][0]["children"][0]["name"]`,
    `tools.json(value={"a": [1, None]}), tools.open(id=1, self="", more=2).anything, tools.either(a=1)`,
    `count: int = tools.fields({"class": "", "2fa": 1, "self": 1, "args": 1})["counts"]["a"]`,
    `async def main() -> str: return (await _call_tool_async("read_file", {"path": inputs["path"]}))["content"]`,
    `_call_tools([(name, {}) for name in names]), ToolError().code == "denied", shell_quote(retry(lambda: "a"))`,
  ],
  wrong: [
    `tools.read_file()`,
    `tools.read_file(path="a", limt=1)`,
    `tools.read_file(path=1)`,
    `tools.read_file(path="a")["contents"]`,
    `tools.search_files(pattern="a", target="names")`,
    `_call_tool("terminal", {"cmd": 1})`,
    `_call_tool("reed_file", {"path": "a"})`,
    `tools.execute_code(code="1")`,
    `tools.list_items(page=1)`,
    `tools.tree(name="a", children=[{"name": 1}])`,
    `tools.open(more=2)`,
  ],
};

const TYPESCRIPT = {
  right: [
    `/// <reference path="./talaria_tools.d.ts" />`,
    `const text: string = (await tools.read_file({ path: inputs.path, limit: null })).content;`,
    `const size: number = (await _call_tool("terminal", { cmd: "ls" })).exit_code + await _call_tool("list_items");`,
    `const names: string[] = [...await tools["list-items"]({ page: 1 }), await tools.delete(), await tools.new()];`,
    `(await tools.tree({ name: "a", children: [{ name: "b" }] })).children?.[0].children?.[0].name.trim();`,
    `await tools.json({ value: { a: [1, null] } }), (await tools.open({ id: 1, more: 2 })).anything;`,
    `(await tools.fields({ class: "", "2fa": 1, self: 1, args: 1 })).str[1].trim(), await tools.either({ a: 1 });`,
    `await Promise.all(names.map((name) => _call_tool(name, {}))), new ToolError().code === "denied";`,
  ],
  wrong: [
    `tools.read_file();`,
    `tools.read_file({ path: "a", limt: 1 });`,
    `tools.read_file({ path: "a" }).content;`,
    `(await tools.read_file({ path: "a" })).contents;`,
    `tools.search_files({ pattern: "a", target: "names" });`,
    `_call_tool("terminal", { cmd: 1 });`,
    `_call_tool("reed_file", { path: "a" });`,
    `tools.execute_code({ code: "1" });`,
    `tools.list_items({ page: 1 });`,
    `tools.tree({ name: "a", children: [{ name: 1 }] });`,
    `tools.either({ a: "1" });`,
  ],
};

async function awkwardSchemas() {
  await using t = await testRuntime({ tools: awkwardTools });
  return t.runtime.toolSchemas({ forScripts: true });
}

/** Asserts that a checker finds fault with each wrong line of the script, and with nothing else in any file. */
async function assertFaults([program, ...args], stubs, script, { right, wrong }, place) {
  await using folder = await scratchFolder({ ...stubs, [script]: [...right, ...wrong].join("\n") });
  const options = { args: [...args, script, ...Object.keys(stubs)], cwd: folder.path, env: { NO_COLOR: "1" } };

  const { stdout, stderr } = await new Deno.Command(program, options).output();
  const report = new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr);

  const faults = new Set(Array.from(report.matchAll(place), ([, found]) => found));
  assert.deepEqual(faults, new Set(wrong.map((_, index) => `${script}:${right.length + index + 1}`)), report);
}

Deno.test("stubs: mypy accepts right scripts and rejects wrong ones", { ignore: !hasMypy }, async () => {
  const schemas = await awkwardSchemas();
  const stubs = {
    "talaria_tools.pyi": pythonStubs(schemas),
    "none.pyi": pythonStubs([]),
    "one.pyi": pythonStubs(schemas.slice(0, 1)),
  };

  await assertFaults(["mypy", "--strict"], stubs, "script.py", PYTHON, /^(\S+:\d+): error/gm);
});

Deno.test("stubs: deno check accepts right scripts and rejects wrong ones", async () => {
  // Errors in a .d.ts go unreported, so the same text is also checked as a module.
  const text = typescriptStubs(await awkwardSchemas());
  const stubs = { "talaria_tools.d.ts": text, "checked.ts": text, "none.ts": typescriptStubs([]) };

  await assertFaults([Deno.execPath(), "check"], stubs, "script.ts", TYPESCRIPT, /^ {4}at file:.*\/(\S+?:\d+):\d+$/gm);
});

Deno.test("stubs: the command writes both, or prints one, for the enabled tools", async () => {
  await using cli = await testCli({ files: { taken: "" } });
  const stubs = (...args) => cli.run(["--toolsets", "file", "tools", "stubs", ...args]);
  const files = ["pyi", "d.ts"].map((extension) => `${cli.workspace}/a/b/talaria_tools.${extension}`);

  assert.deepEqual(JSON.parse((await stubs("--out", "a/b", "--json")).stdout), { files });

  for (const [index, language] of ["python", "typescript"].entries()) {
    const { stdout } = await stubs("--language", language);
    assert.equal(stdout, await Deno.readTextFile(files[index]));
    assert.deepEqual([stdout.includes("read_file"), stdout.includes("terminal")], [true, false]);
  }

  assert.equal((await stubs("--out", "taken")).code, 2);
  assert.equal((await stubs("--language", "cobol")).code, 2);
});
