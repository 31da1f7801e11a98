import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { echo, simpleTool } from "../../support/tools.ts";

const FILE = ["read_file", "write_file", "patch", "search_files", "list_files"];
const READING = ["read_file", "search_files", "list_files"];
const TERMINAL = ["terminal", "process"];
const BATCH = [...FILE, ...TERMINAL, "execute_code"];
const WEB = ["web_search", "web_extract", "http_request"];
const SKILLS = ["skills_list", "skill_view", "skill_manage"];
const AGENT = [...SKILLS, "todo", "memory", "session_search", "clarify", "delegate_task", "cronjob"];
const BROWSER = [
  "navigate",
  "snapshot",
  "extract",
  "get_images",
  "scroll",
  "back",
  "click",
  "type",
  "form",
  "select_option",
  "press_key",
  "press",
  "dialog",
  "screenshot",
  "vision",
  "console",
  "cdp",
].map((name) => `browser_${name}`);
const SEEING = [...WEB, ...BROWSER, "vision_analyze"];
const ALL = [...BATCH, ...SEEING, ...AGENT];
const MESSAGING = [...FILE, ...TERMINAL, ...WEB, "vision_analyze", ...SKILLS, "todo", "memory", "send_message"];
const DISCORD = [...MESSAGING.toSpliced(MESSAGING.indexOf("skills_list"), 0, "text_to_speech"), "discord"];
const WORKPLACE = [...FILE, ...WEB, ...SKILLS, "memory"];

async function enabled(options) {
  await using t = await testRuntime(options);
  return t.runtime.listTools().map(({ name }) => name);
}

Deno.test("each platform preset enables its own tools", async () => {
  const presets = {
    "hermes-cli": ALL,
    "hermes-acp": [...BATCH, "delegate_task"],
    "hermes-batch": BATCH,
    "hermes-telegram": MESSAGING,
    "hermes-discord": DISCORD,
    "hermes-slack": [...DISCORD, "slack"],
    "hermes-wecom": WORKPLACE,
    "hermes-feishu": WORKPLACE,
    "hermes-dingtalk": WORKPLACE,
  };
  for (const [platform, tools] of Object.entries(presets)) {
    assert.deepEqual([platform, await enabled({ platform })], [platform, tools]);
  }
});

Deno.test("a toolset list takes toolsets, presets and single tools", async () => {
  assert.deepEqual(await enabled({ toolsets: ["hermes-wecom", "execute_code"] }), [
    ...FILE,
    "execute_code",
    ...WEB,
    ...SKILLS,
    "memory",
  ]);
  assert.deepEqual(await enabled({ toolsets: ["read_file", "search", "send_message"] }), [
    "read_file",
    "web_search",
    "send_message",
  ]);
  assert.deepEqual(await enabled({ toolsets: [], tools: [echo] }), ["echo"]);
});

Deno.test("safe filters the rest of its list, and alone means all that neither writes nor executes", async () => {
  const tools = [echo, simpleTool("post", () => {}, ["write"])];

  assert.deepEqual(await enabled({ toolsets: ["safe", "file", "terminal"], tools }), [...READING, "echo"]);
  assert.ok((await enabled({ toolsets: ["safe"] })).join().startsWith([...READING, "execute_code"].join()));
});

Deno.test("the config replaces a preset's list, in the specification's spelling and in Hermes'", async () => {
  const platform = "hermes-wecom";

  assert.deepEqual(await enabled({ platform, config: { toolsets: { [platform]: ["terminal"] } } }), TERMINAL);
  assert.deepEqual(await enabled({ platform, config: { platform_toolsets: { wecom: [platform, "terminal"] } } }), [
    ...FILE,
    ...TERMINAL,
    ...WEB,
    ...SKILLS,
    "memory",
  ]);
  assert.deepEqual(await enabled({ config: { toolsets: ["hermes-cli"] } }), ALL);
  assert.deepEqual(await enabled({ config: { agent: { disabled_toolsets: ["terminal", "execute_code"] } } }), [
    ...FILE,
    ...SEEING,
    ...AGENT,
  ]);
  assert.deepEqual(await enabled({ toolsets: ["file"], config: { toolsets: { "hermes-cli": ["terminal"] } } }), FILE);
});

Deno.test("an unknown name from the caller is an error, and so is a misspelt one in the config", async () => {
  await assert.rejects(enabled({ toolsets: ["fiel"] }), { name: "ConfigError", message: /"fiel".*: file/ });
  await assert.rejects(enabled({ platform: "hermes-clj" }), { name: "ConfigError", message: /: hermes-cli/ });

  const config = { toolsets: { "hermes-cli": ["file", "termnal"] } };
  await assert.rejects(enabled({ config }), { name: "ConfigError", message: /"termnal".*: terminal/ });
});

Deno.test("a backend that cannot start is never replaced by the local one", async () => {
  const config = { terminal: { backend: "docker", docker: { host: "unix:///nowhere/docker.sock" } } };
  await using t = await testRuntime({ config, files: { "here.txt": "local" } });

  await assert.rejects(t.call("terminal", { cmd: "true" }), { code: "unavailable" });
  await assert.rejects(t.call("list_files"), { code: "unavailable" });
  assert.match((await t.python(`open("${t.workspace}/here.txt").read()`)).error, /OSError.*\/nowhere\/docker.sock/s);
  const { stderr } = await t.python("import os\nos.path.exists('a')");
  assert.match(stderr, /^\[A file operation was refused\. Cannot reach the Docker engine.*docker.sock/s);
  assert.equal((await t.python("6 * 7")).result, 42);
});

Deno.test("every toolset that the specification names has tools", async () => {
  const named = "web search terminal file browser vision image_gen moa skills tts todo memory session_search cronjob " +
    "code_execution delegation clarify homeassistant messaging spotify discord discord_admin debugging safe rl kanban";

  for (const name of named.split(" ")) assert.notDeepEqual(await enabled({ toolsets: [name] }), [], name);
});
