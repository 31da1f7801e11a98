import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { folderNameOf } from "../../runtime/tool/owner_data.ts";
import { asking, testBot } from "../support/bot.ts";
import { TALARIA, testCli } from "../support/cli.ts";
import { mcpClient, STDIO_CLOSING_TIMER } from "../support/mcp.ts";
import { eventually } from "../support/processes.ts";
import { apiClient, testServer } from "../support/server.ts";

const skill = (name) => `---\nname: ${name}\ndescription: About ${name}\n---\nDo it.\n`;
const homeFiles = { "memories/MEMORY.md": "operator", "skills/operator/SKILL.md": skill("operator") };

const save = (name) =>
  `await tools.memory({ action: "add", content: "${name}" });
  await tools.skill_manage(${JSON.stringify({ action: "create", name, content: skill(name) })});`;
const READ =
  `[(await tools.memory({ action: "read" })).entries, (await tools.skills_list()).skills.map((s) => s.name)]`;

function tokensWith(settings) {
  return { server: { tokens: { a: { token: "key-of-a", ...settings }, b: { token: "key-of-b", ...settings } } } };
}

Deno.test("each token has its own memory and skills, and what exists stays the operator's", async () => {
  await using s = await testServer({ homeFiles, config: tokensWith({ toolsets: ["memory", "skills"] }) });
  const [a, b] = ["key-of-a", "key-of-b"].map((token) => apiClient(s.url, token));

  assert.deepEqual((await a.js(save("first") + READ)).result, [["first"], ["first"]]);
  assert.deepEqual((await b.js(save("second") + READ)).result, [["second"], ["second"]]);
  assert.equal((await b.js('await tools.skill_manage({ action: "delete", name: "first" })')).error_code, "not_found");

  assert.deepEqual((await s.js(READ)).result, [["operator"], ["operator"]]);
  assert.deepEqual((await s.call("memory", { action: "read" })).entries, ["operator"]);
  assert.equal(await Deno.readTextFile(join(s.home, "owners/token-a/memories/MEMORY.md")), "first");
});

Deno.test("a Telegram account's system prompt has only its own memory", async () => {
  await using bot = await testBot();
  await bot.runtime.callTool("memory", { action: "add", content: "note-of-operator" });
  const [first, second] = [await bot.pair(1), await bot.pair(2)];
  const notesInPrompt = () => bot.models.requests.at(-1).messages[0].content.match(/note-of-\w+/g);

  first.write(asking(["memory", { action: "add", content: "note-of-first" }]));
  await first.sees(/Results/);
  second.write("hello");
  await second.sees(/Heard hello/);
  assert.equal(notesInPrompt(), null);

  first.write("/new");
  first.write("again");
  await first.sees(/Heard again/);
  assert.deepEqual(notesInPrompt(), ["note-of-first"]);
});

Deno.test("no two owners share a folder, and no name leads out of one", () => {
  const owners = ["token a", "token A", "token a b", "token a-b", "token ../a", "token ..-a", "token é", "token ü"];
  const names = [...owners, `token ${"x".repeat(300)}`, `token ${"x".repeat(301)}`].map(folderNameOf);

  assert.equal(new Set(names.map((name) => name.toLowerCase())).size, names.length);
  for (const name of names) assert.match(name, /^token-[\w-]{1,64}(\.[\da-f]{16})?$/);
});

Deno.test("a token gets a workspace of its own, and cannot approve its way into another's", async () => {
  const config = tokensWith({ toolsets: ["file", "terminal"], approve: true });
  await using s = await testServer({ files: { "servers.txt": "" }, config });
  const [a, b] = ["key-of-a", "key-of-b"].map((token) => apiClient(s.url, token));

  const written = await a.python(`import os, sqlite3
sqlite3.connect("a.db").execute("create table t (x)")
tools.terminal(cmd="echo x > a.txt")
[os.path.realpath("."), sorted(os.listdir())]`);
  assert.deepEqual(written.result, [join(s.home, "workspaces/token-a"), ["a.db", "a.txt"]]);
  assert.deepEqual((await b.js("(await tools.list_files()).entries")).result, []);

  for (const path of ["../token-a/a.txt", "../../owners/token-a/memories/MEMORY.md", "../../.env"]) {
    assert.equal((await b.js(`await tools.read_file({ path: "${path}" })`)).error_code, "denied");
  }
});

Deno.test("a token's job follows it to its present workspace", async () => {
  const tokenIn = (workspace) => tokensWith({ toolsets: ["file", "cronjob", "code_execution"], workspace });
  await using bot = await testBot();
  await bot.runtime.close();
  await bot.start(tokenIn(bot.home));

  const job = { action: "create", schedule: "every 1h", code: 'tools.write_file(path="fired", content="")' };
  const { result } = await apiClient(bot.server.url, "key-of-a").js(`await tools.cronjob(${JSON.stringify(job)})`);
  await bot.runtime.close();
  await bot.start(tokenIn(undefined));

  await apiClient(bot.server.url, "key-of-a").js(`await tools.cronjob({ action: "run", job_id: "${result.job_id}" })`);
  await eventually(() => existsSync(join(bot.home, "workspaces/token-a/fired")), "the job has fired");
});

Deno.test("talaria mcp has a workspace of its own, wherever it is started", async () => {
  await using t = await testCli({ files: { "private.txt": "" } });
  await using _timer = STDIO_CLOSING_TIMER;
  const [command, ...args] = [...TALARIA, "mcp"];
  const env = { ...Deno.env.toObject(), TALARIA_HOME: t.home };
  await using c = await mcpClient(new StdioClientTransport({ command, args, env, cwd: t.workspace, stderr: "ignore" }));

  const code = 'await tools.write_file({ path: "made", content: "" })';
  await c.client.callTool({ name: "execute_code", arguments: { code, language: "javascript" } });
  assert.deepEqual([join(t.home, "workspaces/mcp"), t.workspace].map((at) => existsSync(join(at, "made"))), [
    true,
    false,
  ]);
});

Deno.test("a row that is allowed them has its own memory and skills, and sees no chats or jobs", async () => {
  await using bot = await testBot({}, { toolsets: ["hermes-cli"] });
  const { runtime } = bot;
  await runtime.callTool("memory", { action: "add", content: "operator" });
  await using chat = await runtime.chat();
  await chat.send("a private matter");
  assert.equal((await runtime.callTool("session_search", { query: "private" })).count, 1);

  const code = `${save("row")} JSON.stringify([${READ},
    (await tools.session_search()).count, (await tools.session_search({ query: "private" })).count,
    await tools.cronjob({ action: "list" }).catch(({ code }) => code)])`;
  const check = `inputs["answer"] == '[[["row"],["row"]],0,0,"denied"]'`;
  const row = { prompt: "Look", language: "javascript", code, check };

  const lines = await Array.fromAsync(runtime.trajectories({ rows: [row, row], concurrency: 1 }));
  assert.deepEqual(lines.map(({ reward }) => reward), [1, 1]);
  assert.deepEqual((await runtime.callTool("memory", { action: "read" })).entries, ["operator"]);
});
