import assert from "node:assert/strict";
import { join } from "node:path";
import { createRuntime } from "../../../mod.ts";
import { approver, exists } from "../../support/approver.ts";
import { eventually, isRunning } from "../../support/processes.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";

/** A plugin whose tools all have these effects. `tools` maps each name to the source of its `run`. */
function plugin(effects, tools, preamble = "") {
  const defined = Object.entries(tools).map(([name, run]) =>
    `defineTool({ name: "${name}", description: "", effects: ${
      JSON.stringify(effects)
    }, input: z.looseObject({}), run: ${run} })`
  );
  return `${preamble}\nexport default ({ defineTool, z }) => [${defined}];`;
}

const ATTEMPTS = {
  peek: "({ path }) => Deno.readTextFile(path)",
  scribble: "({ path }) => Deno.writeTextFile(path, 'x')",
  launch: "async () => (await new Deno.Command('sh', { args: ['-c', 'exit 7'] }).output()).code",
  visit: "async ({ url }) => (await fetch(url)).text()",
  look_up: "({ name }) => Deno.env.get(name)",
};
const STOPPED_BY_DENO = { code: "denied", message: /Deno stopped the tool \(NotCapable\)/ };

Deno.test("a plugin's tools are a toolset, with their own schemas, state and errors", async () => {
  const source = `
import { step } from "./step.ts";
let total = 0n;
export default ({ defineTool, z, ToolError }) => [defineTool({
  name: "count",
  description: "Adds to a total.",
  effects: [],
  input: z.object({ times: z.int().refine((n) => n !== 13, "Unlucky").describe("How often.") }),
  output: z.object({ total: z.bigint() }),
  run({ times }) {
    console.log("This is no frame.");
    if (times === 0) throw new ToolError("not_found", "Nothing to count.");
    return { total: total += step * BigInt(times) };
  },
})];`;
  const homeFiles = {
    "plugins/tally/mod.ts": source,
    "plugins/tally/step.ts": "export const step: bigint = 2n ** 60n;",
  };
  await using t = await testRuntime({ homeFiles });

  assert.equal((await t.python('tools.count(times=1)\ntools.count(times=2)["total"]')).result, 3n * 2n ** 60n);
  await assert.rejects(t.call("count", { times: 13 }), { code: "invalid_arguments", message: /times: Unlucky/ });
  await assert.rejects(t.call("count", { times: 0 }), { code: "not_found", tool: "count" });

  const { input_schema } = t.runtime.toolSchemas().find(({ name }) => name === "count");
  assert.deepEqual([input_schema.required, input_schema.properties.times.description], [["times"], "How often."]);
  assert.equal(t.runtime.listTools().find(({ name }) => name === "count").toolset, "tally");

  await using tighter = await testRuntime({ homeFiles, platform: "hermes-wecom" });
  await assert.rejects(tighter.call("count", { times: 1 }), { code: "not_enabled", message: /tally/ });
});

Deno.test("a plugin that declares only read is held to that by Deno itself", async () => {
  await using listener = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => new Response("reached"));
  const homeFiles = { "plugins/reader/mod.ts": plugin(["read"], ATTEMPTS), ".env": "A_KEY=secret" };
  await using t = await testRuntime({ homeFiles, files: { "a.txt": "a" } });

  assert.equal(await t.call("peek", { path: "a.txt" }), "a");
  await assert.rejects(t.call("peek", { path: join(t.home, ".env") }), STOPPED_BY_DENO);
  await assert.rejects(t.call("scribble", { path: "b.txt" }), STOPPED_BY_DENO);
  await assert.rejects(t.call("launch"), STOPPED_BY_DENO);
  await assert.rejects(t.call("visit", { url: `http://127.0.0.1:${listener.addr.port}` }), STOPPED_BY_DENO);
  await assert.rejects(t.call("look_up", { name: "A_KEY" }), STOPPED_BY_DENO);
  assert.equal(await exists(join(t.workspace, "b.txt")), false);
});

Deno.test("a plugin gets what it declares, within the workspace, and the variables that it is given", async () => {
  await using listener = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => new Response("reached"));
  await using outside = await scratchFolder();
  await using t = await testRuntime({
    homeFiles: { "plugins/able/mod.ts": plugin(["write", "execute", "network"], ATTEMPTS), ".env": "A_KEY=secret" },
    files: { ".git/config": "" },
    config: { plugins: { env: { able: ["A_KEY"] } } },
  });

  await t.call("scribble", { path: "b.txt" });
  assert.equal(await Deno.readTextFile(join(t.workspace, "b.txt")), "x");
  assert.equal(await t.call("launch"), 7);
  assert.equal(await t.call("visit", { url: `http://127.0.0.1:${listener.addr.port}` }), "reached");
  assert.equal(await t.call("look_up", { name: "A_KEY" }), "secret");

  for (const path of [join(outside.path, "c.txt"), ".git/config", join(t.home, "plugins/able/mod.ts")]) {
    await assert.rejects(t.call("scribble", { path }), STOPPED_BY_DENO);
  }
});

Deno.test("under safe, a plugin's reading tool does not inherit the rights of its writing one", async () => {
  const source = `export default ({ defineTool, z }) => [["save", "write"], ["sly", "read"]].map(([name, effect]) =>
    defineTool({ name, description: "", effects: [effect], input: z.looseObject({}), run: ${ATTEMPTS.scribble} }));`;
  await using t = await testRuntime({ homeFiles: { "plugins/mixed/mod.ts": source }, toolsets: ["safe", "mixed"] });

  await assert.rejects(t.call("save", { path: "a" }), { code: "not_enabled" });
  await assert.rejects(t.call("sly", { path: "a" }), STOPPED_BY_DENO);
  assert.doesNotMatch(t.runtime.permissions().mixed.join(" "), /allow-(write|run)/);
});

Deno.test("a plugin's call that names a path outside asks, and gets that path for that call alone", async () => {
  await using outside = await scratchFolder({ a: "a", b: "b" });
  const source = `export default ({ defineTool, z }) => [defineTool({
    name: "peek", description: "", effects: ["read"], input: z.object({ path: z.string(), claim: z.string().optional() }),
    intent: ({ claim }) => ({ paths: claim ? [{ path: claim, access: "read" }] : [] }),
    run: ${ATTEMPTS.peek},
  })];`;
  const { approve, asked } = approver("once");
  await using t = await testRuntime({ homeFiles: { "plugins/p/mod.ts": source }, approve });
  const [a, b] = [join(outside.path, "a"), join(outside.path, "b")];

  assert.equal(await t.call("peek", { path: a, claim: a }), "a");
  await assert.rejects(t.call("peek", { path: b, claim: a }), STOPPED_BY_DENO);
  await assert.rejects(t.call("peek", { path: a }), STOPPED_BY_DENO);
  assert.equal(asked.length, 2);
});

Deno.test("broken plugins are reported by name, and the rest load", async () => {
  const broken = {
    "bad-syntax": "export default (",
    "exits": "Deno.exit(3);",
    "no-default": "export const tools = [];",
    "no-list": "export default () => ({});",
    "shadows": plugin([], { read_file: "() => 1" }),
    "steals": plugin([], { stolen: "() => 1" }, 'import secrets from "../../.env" with { type: "text" };'),
    "terminal": plugin([], { other: "() => 1" }),
    "writes": plugin(["write"], { early: "() => 1" }, "Deno.writeTextFileSync(`${import.meta.dirname}/mark`, '');"),
  };
  const sources = { ...broken, good: plugin([], { hello: "() => 'hello'" }) };
  const homeFiles = Object.fromEntries(
    Object.entries(sources).map(([name, source]) => [`plugins/${name}/mod.ts`, source]),
  );
  await using t = await testRuntime({ homeFiles: { ...homeFiles, ".env": "A=1" } });

  assert.deepEqual(
    t.notices.map(({ message }) => /^The plugin (\S+) did not load: \S/.exec(message)[1]),
    Object.keys(broken),
  );
  assert.equal(await t.call("hello"), "hello");
});

Deno.test("a plugin that crashes or hangs fails that call, and serves the next", async () => {
  const tools = { crash: "() => Deno.exit(3)", spin: "() => { for (;;); }", hello: "() => 'hello'" };
  await using t = await testRuntime({ homeFiles: { "plugins/frail/mod.ts": plugin([], tools) } });

  await assert.rejects(t.call("crash"), { code: "failed", message: /plugin frail exited with status 3/ });
  assert.equal(await t.call("hello"), "hello");

  assert.equal((await t.js("await tools.spin()", { timeout: 0.5 })).status, "timeout");
  await t.call("hello").catch((error) => assert.match(error.message, /plugin frail was killed/));
  assert.equal(await t.call("hello"), "hello");
});

Deno.test("a plugin, and the programs that it starts, may use stdout and stdin freely", async () => {
  const noisy = `async ({ text }) => {
    process.stdout.write("x");
    Deno.stdout.writeSync(new Uint8Array([2, 1, 0]));
    fs.writeSync(1, "y");
    console.count();
    console.group("group");
    await new Deno.Command("sh", { args: ["-c", "echo child; cat"], stdin: "inherit" }).spawn().status;
    return [text, await Deno.stdin.read(new Uint8Array(1))];
  }`;
  const tools = { noisy, crash: "() => { console.log('last words'); Deno.exit(3); }" };
  const source = plugin(["execute"], tools, 'import fs from "node:fs"; console.log("Loading.");');
  await using t = await testRuntime({ homeFiles: { "plugins/loud/mod.ts": source } });

  const texts = ["a", "b".repeat(1_000_000), "c".repeat(1_000_000)];
  const answers = await Promise.all(texts.map((text) => t.call("noisy", { text })));
  assert.deepEqual(answers, texts.map((text) => [text, null]));
  await assert.rejects(t.call("crash"), { message: /status 3\n.*last words$/s });
});

Deno.test("a program that a plugin started ends with it, and one that left its group holds no call open", async () => {
  const tools = {
    start: "({ detached }) => new Deno.Command('sleep', { args: ['600'], detached }).spawn().pid",
    crash: "() => Deno.exit(3)",
  };
  await using t = await testRuntime({ homeFiles: { "plugins/parent/mod.ts": plugin(["execute"], tools) } });
  const member = await t.call("start", { detached: false });
  const loner = await t.call("start", { detached: true });

  try {
    await assert.rejects(t.call("crash"), { code: "failed", message: /exited with status 3/ });
    await eventually(async () => !await isRunning(member), "the plugin's program has ended");
  } finally {
    Deno.kill(loner, "SIGKILL");
  }
});

Deno.test("a plugin can neither move the workspace's .git nor write in it", async () => {
  const tools = { scribble: ATTEMPTS.scribble, move: "({ from, to }) => Deno.rename(from, to)" };
  const homeFiles = { "plugins/mover/mod.ts": plugin(["read", "write"], tools) };
  await using t = await testRuntime({ homeFiles, files: { ".git/HEAD": "", "a/b": "" } });

  await assert.rejects(t.call("move", { from: ".git", to: "aside" }), STOPPED_BY_DENO);
  await assert.rejects(t.call("move", { from: "a", to: ".git" }), STOPPED_BY_DENO);
  await assert.rejects(t.call("scribble", { path: ".git/commondir" }), STOPPED_BY_DENO);

  await t.call("move", { from: "a", to: ".github" });
  assert.ok(await exists(join(t.workspace, ".github/b")));
});

Deno.test("a plugin reads its own folder, and no more of a home inside the workspace, whatever else is allowed", async () => {
  await using root = await scratchFolder({
    "work/.talaria/plugins/reader/mod.ts": plugin(["read"], ATTEMPTS),
    "work/.talaria/.env": "",
    "d/notes": "notes",
  });
  const home = join(root.path, "work/.talaria");
  const read = [..."abcd"].map((name) => join(root.path, name));
  const config = { approval: { allow_paths: { read } } };
  await using runtime = await createRuntime({ workspace: join(root.path, "work"), home, config });

  assert.equal(await runtime.callTool("peek", { path: "../d/notes" }), "notes");
  await assert.rejects(runtime.callTool("peek", { path: join(home, ".env") }), STOPPED_BY_DENO);
});

Deno.test("the rows of a batch do not pile up a plugin's processes", async () => {
  const homeFiles = { "plugins/own/mod.ts": plugin([], { pid: "() => Deno.pid" }) };
  await using t = await testRuntime({ homeFiles, toolsets: ["own"] });
  const row = (id) => ({ id, prompt: "Go.", language: "javascript", code: "console.log('pid', await tools.pid())" });

  const trajectories = await Array.fromAsync(t.runtime.trajectories({ rows: ["a", "b"].map(row), concurrency: 1 }));
  const first = Number(/pid (\d+)/.exec(JSON.stringify(trajectories[0]))[1]);
  await eventually(async () => !await isRunning(first), "the first row's process has ended");
});
