import assert from "node:assert/strict";
import { testCli } from "../support/cli.ts";

const UP = "\x1b[A";
const DOWN = "\x1b[B";
const CTRL_C = "\x03";

Deno.test("tools list shows the enabled tools, and with --all the others", async () => {
  await using cli = await testCli({ config: "termnal: {}\n" });
  const list = ["tools", "list", "--toolsets", "execute_code"];

  const { stdout, stderr } = await cli.run([...list, "--json"]);
  const brief = JSON.parse(stdout).map(({ name, toolset, effects, available }) => [name, toolset, effects, available]);
  assert.deepEqual(brief, [["execute_code", "code_execution", [], true]]);
  assert.match(stderr, /^warning: .*config.yaml:1: termnal: /);

  const table = await cli.run([...list, "--all"]);
  assert.match(table.stdout, /^execute_code +code_execution +none +ready$/m);
  assert.match(table.stdout, /^terminal +terminal .* not enabled$/m);
});

Deno.test("tools schema prints every schema or one, and says why one is missing", async () => {
  await using cli = await testCli();
  const all = JSON.parse((await cli.run(["tools", "schema"])).stdout);
  const one = JSON.parse((await cli.run(["tools", "schema", "terminal"])).stdout);

  assert.deepEqual(one.input_schema.required, ["cmd"]);
  assert.deepEqual(all.find(({ name }) => name === "terminal"), one);

  assert.deepEqual(await cli.run(["tools", "schema", "terminal", "--toolsets", "file"]), {
    code: 2,
    stdout: "",
    stderr: "error: terminal is not enabled. Add --toolsets terminal.\n",
  });
});

Deno.test("the menu needs a terminal", async () => {
  await using cli = await testCli();
  const { code, stderr } = await cli.run(["tools"]);

  assert.equal(code, 2);
  assert.match(stderr, /The menu needs a terminal/);
});

Deno.test("the menu saves a platform's toolsets, keeping comments and single tools", async () => {
  await using cli = await testCli({ config: "toolsets:\n  hermes-cli:\n    - file\n    - search_files # mine\n" });
  const before = await cli.readConfig();
  const menu = cli.startInTerminal(["tools"]);

  await menu.sees("Which platform?");
  await menu.type("\r");
  await menu.sees("Toolsets for hermes-cli");
  await menu.type(` ${DOWN} \r`);

  assert.equal((await menu.ended()).code, 0);
  assert.equal(await cli.readConfig(), before.replace("    - file\n", "").replace("# mine\n", "$&    - terminal\n"));
});

Deno.test("the menu keeps Hermes' flat list when it saves another platform", async () => {
  await using cli = await testCli({ config: "toolsets: [web]\n" });
  const menu = cli.startInTerminal(["tools"]);

  await menu.sees("Which platform?");
  await menu.type(`${UP}\r`);
  await menu.sees("Toolsets for hermes-batch");
  await menu.type(" \r");
  await menu.ended();

  const { stdout } = await cli.run(["config", "get", "toolsets"]);
  assert.deepEqual(JSON.parse(stdout), { "hermes-cli": ["web"], "hermes-batch": ["terminal", "code_execution"] });
});

Deno.test("Ctrl-C in the menu saves nothing", async () => {
  await using cli = await testCli();
  const before = await cli.readConfig();
  const menu = cli.startInTerminal(["tools"]);

  await menu.sees("Which platform?");
  await menu.type(CTRL_C);

  assert.equal((await menu.ended()).code, 130);
  assert.equal(await cli.readConfig(), before);
});
