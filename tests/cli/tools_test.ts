import assert from "node:assert/strict";
import { join } from "node:path";
import { parse } from "yaml";
import { parseDotenv } from "../../runtime/config/dotenv.ts";
import { testCli } from "../support/cli.ts";

const UP = "\x1b[A";
const DOWN = "\x1b[B";
const CTRL_C = "\x03";

const BACKENDS = "Choose a backend too?";
const [BROWSER, SEARCH, IMAGES, SPEECH] = [1, 2, 3, 4].map((place) => [BACKENDS, DOWN.repeat(place)]);
const PAST_TOOLSETS = [["Which platform?", ""], ["Toolsets for", ""]];

/** Waits for each question to open, and types its keys and Enter. */
async function answer(menu, steps) {
  for (const [index, [question, keys]] of steps.entries()) {
    await menu.sees(`◆  ${question}`, steps.slice(0, index + 1).filter(([asked]) => asked === question).length);
    await menu.type(`${keys}\r`);
  }
}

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
  await answer(menu, [[BACKENDS, ""]]);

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
  await answer(menu, [[BACKENDS, ""]]);
  await menu.ended();

  const { stdout } = await cli.run(["config", "get", "toolsets"]);
  assert.deepEqual(JSON.parse(stdout), { "hermes-cli": ["web"], "hermes-batch": ["terminal", "code_execution"] });
});

Deno.test("the menu saves backends, and asks only for the keys that are missing", async () => {
  await using cli = await testCli({ config: "web:\n  use_gateway: true\n" });
  await Deno.writeTextFile(join(cli.home, ".env"), "FAL_KEY=fal-0a1b2c\n");
  const menu = cli.startInTerminal(["tools"]);

  await answer(menu, [
    ...PAST_TOOLSETS,
    BROWSER,
    ["Browser: which backend?", DOWN],
    ["Its address, to be saved as cdp_url", "http://chrome.invalid:9222"],
    SEARCH,
    ["Web search: which backend?", UP.repeat(2)],
    ["Its address, to be saved as SEARXNG_URL", "http://searx.invalid"],
    IMAGES,
    ["Images: which model?", DOWN],
    SPEECH,
    ["Speech: which provider?", DOWN],
    ["Your key, to be saved as ELEVENLABS_API_KEY", " el-3d4e5f "],
    [BACKENDS, ""],
  ]);
  const { code, stdout } = await menu.ended();
  assert.deepEqual([code, stdout.includes("el-3d4e5f")], [0, false]);

  const { toolsets: _toolsets, sandbox: _sandbox, ...saved } = parse(await cli.readConfig());
  assert.deepEqual(saved, {
    browser: { backend: "cdp", cdp_url: "http://chrome.invalid:9222" },
    web: { search_backend: "searxng", use_gateway: false },
    image_gen: { model: "fal-ai/flux-2-pro" },
    tts: { provider: "elevenlabs" },
  });
  assert.deepEqual(parseDotenv(await Deno.readTextFile(join(cli.home, ".env"))).values, {
    FAL_KEY: "fal-0a1b2c",
    SEARXNG_URL: "http://searx.invalid",
    ELEVENLABS_API_KEY: "el-3d4e5f",
  });
});

Deno.test("the menu offers the Tool Gateway to a user who is logged in, and then asks for no key", async () => {
  await using cli = await testCli();
  await Deno.writeTextFile(join(cli.home, ".env"), "TOOL_GATEWAY_USER_TOKEN=nous-6a7b8c\n");
  const menu = cli.startInTerminal(["tools"]);

  const yes = ["Use the Tool Gateway?", UP];
  const images = [IMAGES, yes, ["Images: which model?", UP]];
  await answer(menu, [...PAST_TOOLSETS, BROWSER, yes, SEARCH, yes, ...images, [BACKENDS, ""]]);
  assert.equal((await menu.ended()).code, 0);

  const { toolsets: _toolsets, sandbox: _sandbox, ...saved } = parse(await cli.readConfig());
  assert.deepEqual(saved, {
    browser: { backend: "browseruse", use_gateway: true },
    web: { search_backend: "gateway", use_gateway: true },
    image_gen: { model: "fal-ai/z-image/turbo", use_gateway: true },
  });
});

Deno.test("Ctrl-C in the menu saves nothing, at the first question or the last", async () => {
  await using cli = await testCli();
  const before = await cli.readConfig();

  const toKey = [...PAST_TOOLSETS, SPEECH, ["Speech: which provider?", DOWN]];
  for (const [steps, question] of [[[], "Which platform?"], [toKey, "Your key"]]) {
    const menu = cli.startInTerminal(["tools"]);
    await answer(menu, steps);
    await menu.sees(question);
    await menu.type(CTRL_C);

    assert.equal((await menu.ended()).code, 130);
    assert.equal(await cli.readConfig(), before);
  }
});
