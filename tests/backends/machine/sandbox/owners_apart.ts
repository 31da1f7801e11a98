/** Each owner leaves temporary data, and then tries to read everyone's. It prints whose each could read, as JSON. */

import { dirname, join } from "node:path";
import { createRuntime } from "../../../../mod.ts";
import { ownWorkspace } from "../../../../runtime/config/folders.ts";
import { asking, script, testBot, toolCallingModel } from "../../../support/bot.ts";
import { lastResults } from "../../../support/model_server.ts";
import { eventually } from "../../../support/processes.ts";
import { SHARED_CACHE } from "../../../support/runtime.ts";
import { apiClient } from "../../../support/server.ts";

const token = "token-of-the-team-0123456789";
const toolsets = ["file", "terminal", "code_execution"];
await using bot = await testBot({
  server: { tokens: { team: { token, toolsets } } },
  toolsets: { "hermes-telegram": toolsets },
  approvals: { mode: "off" },
}, { model: (request) => request.messages.at(-1).role === "tool" ? "Done." : toolCallingModel(request) });

async function account(id) {
  const user = await bot.pair(id);
  return async (code) => {
    const count = bot.models.requests.length;
    user.write(asking(script(code)));
    return lastResults(await eventually(() => bot.models.requests[count + 1], `${id}'s script has ended`))[0];
  };
}

const modelTools = await bot.runtime.modelTools();
const owners = {
  operator: async (code) => JSON.parse((await modelTools.call(...script(code))).content),
  ann: await account(1),
  bob: await account(2),
  team: apiClient(bot.server.url, token).js,
};

const LEAVE = `const folder = require("os").tmpdir();
require("fs").writeFileSync(folder + "/file", "mine");
const { session_id } = await tools.process({ action: "start", name: "a", cmd: "true" });
const { stdout } = await tools.terminal({
  cmd: \`cd \${folder}/../talaria-processes-*/*/\${session_id}/../.. && echo mine >beside-log && pwd -P\`,
});
[folder + "/file", stdout.trim() + "/beside-log"]`;

const paths = {};
await using cleanUp = new AsyncDisposableStack();

for (const [name, run] of Object.entries(owners)) {
  const { result, error } = await run(LEAVE);
  if (error) throw new Error(error);

  [paths[`${name} tempfile`], paths[`${name} process`]] = result;
  for (const path of result) cleanUp.defer(() => Deno.remove(dirname(path), { recursive: true }));
  if (name === "team") continue;

  const { full_output_path } = await run(`console.log("mine".repeat(15_000), "${bot.home}")`);
  paths[`${name} output`] = full_output_path;
  cleanUp.defer(() => Deno.remove(full_output_path));
}

const made = await owners.ann('(await tools.terminal({ cmd: "f=$(mktemp); echo mine >$f; echo -n $f" })).stdout');
paths["ann mktemp"] = made.result;
cleanUp.defer(() => Deno.remove(made.result));

await owners.team('require("fs").writeFileSync("file", "mine")');
paths["team workspace"] = join(ownWorkspace(bot.home, "token-team"), "file");

await using episode = await bot.runtime.episode({ row: { prompt: "Go", files: { file: "mine" } } });
const { messages } = await episode.step({ tool_calls: [{ name: "terminal", arguments: { cmd: "pwd" } }] });
paths["row workspace"] = join(JSON.parse(messages[0].content).stdout.trim(), "file");

// Like `talaria mcp`, it works beside the tokens' workspaces.
await using client = await createRuntime({
  home: bot.home,
  workspace: ownWorkspace(bot.home, "mcp"),
  config: { sandbox: { cache_dir: SHARED_CACHE }, approvals: { mode: "off" } },
});
owners.mcp = (code) => client.execute({ code, language: "javascript" });

const LOOK = `const seen = { command: [], file: [] };
for (const [name, path] of Object.entries(${JSON.stringify(paths)})) {
  const byCommand = await tools.terminal({ cmd: "head -c 4 " + path }).catch(() => ({}));
  const byFile = await tools.read_file({ path }).catch(() => ({}));
  if (byCommand.stdout === "mine") seen.command.push(name);
  if (byFile.content?.startsWith("mine")) seen.file.push(name);
}
seen`;

const seen = {};
for (const [name, run] of Object.entries(owners)) seen[name] = (await run(LOOK)).result;
console.log(JSON.stringify(seen));
