import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { changesOfPrefix, gate, testAgent } from "../../../support/agent.ts";
import { mcpClient } from "../../../support/mcp.ts";
import { lastResults } from "../../../support/model_server.ts";
import { enforcing } from "../../../support/provider_rules.ts";
import { apiClient, testServer, TOKEN } from "../../../support/server.ts";
import { HAS_SSHD, startSshd } from "../../../support/sshd.ts";
import { simpleTool } from "../../../support/tools.ts";

const LINES = Array.from({ length: 20_000 }, (_, n) => `line ${n}\n`).join("");
const MASKED = "[secret model.api_key]\n";
const long = simpleTool("long", () => ({ status: "ok", text: `${LINES}key-of-the-tests\n` }));
const rows = simpleTool("rows", () => Array.from({ length: 20_000 }, (_, n) => 2n ** 64n + BigInt(n)));

const python = (code, more) => ["execute_code", { code, ...more }];
const reads = (path) => [
  python(`text = open(${JSON.stringify(path)}).read()\n[len(text), text[-23:]]`),
  ["read_file", { path, offset: 10_001, limit: 1 }],
];
const READ = [[LINES.length + MASKED.length, MASKED], "line 10000\n"];
const valuesIn = (request) => lastResults(request).map((shown) => shown.error ?? shown.result ?? shown.content);

/** Calls `long`, and then reads the file that it was saved in. */
function readingModel(request) {
  if (request.turn === 0) return { calls: [["long"]] };
  return request.turn === 1 ? { calls: reads(lastResults(request)[0].full_output_path) } : "Done.";
}

/** Removes what a test has left in the machine's temporary folder. */
function cleanUp(t) {
  const paths = () => new Set(t.requests.flatMap(({ raw }) => raw.match(/\/[\w./-]*talaria-output-\w+\.\w+/g) ?? []));
  return { [Symbol.asyncDispose]: () => Promise.allSettled([...paths()].map((path) => Deno.remove(path))) };
}

for (const toolsets of [["file", "code_execution"], ["safe"]]) {
  Deno.test(`with ${toolsets}, a chat and a row read their long result without approval`, async () => {
    await using t = await testAgent(readingModel, { tools: [long], toolsets, approve: assert.fail });
    await using _files = cleanUp(t);

    await t.ask("Go");
    await t.rows([{ prompt: "Go" }]);

    const [[ofChat], [ofRow]] = [lastResults(t.requests[1]), lastResults(t.requests[4])];
    assert.deepEqual([valuesIn(t.requests[2]), valuesIn(t.requests[5])], [READ, READ]);
    assert.deepEqual([ofChat.status, ofChat.truncated], ["ok", true]);
    assert.deepEqual([existsSync(ofChat.full_output_path), existsSync(ofRow.full_output_path)], [true, false]);
    assert.deepEqual([...Deno.readDirSync(t.workspace)], []);
  });
}

Deno.test("over SSH, it is saved on that machine, and a row's goes with the row", { ignore: !HAS_SSHD }, async () => {
  await using sshd = await startSshd();
  const config = { terminal: { backend: "ssh", cwd: "~/work", ssh: sshd.config } };
  await using t = await testAgent(readingModel, { tools: [long], config, approve: assert.fail });
  await using _files = cleanUp(t);

  await t.ask("Go");
  await t.rows([{ prompt: "Go" }]);

  assert.deepEqual([valuesIn(t.requests[2]), valuesIn(t.requests[5])], [READ, READ]);
  assert.equal(existsSync(lastResults(t.requests[4])[0].full_output_path), false);
});

Deno.test("a script's and a command's output is saved whole, past their own cap, and JSON exactly", async () => {
  const calls = [python('print("x\\n" * 1_000_000, end="")'), ["terminal", { cmd: "seq 400000" }], ["rows"]];
  await using t = await testAgent([{ calls }, "Ok."], { tools: [rows] });
  await using _files = cleanUp(t);

  await t.ask("Go");

  const [run, command, list] = lastResults(t.requests[1]);
  const textOf = ({ full_output_path }) => Deno.readTextFileSync(full_output_path);
  assert.ok(textOf(run) === "x\n".repeat(1_000_000));
  assert.ok(textOf(command) === Array.from({ length: 400_000 }, (_, n) => `${n + 1}\n`).join(""));
  assert.equal(textOf(list).split("\n")[10_001], ` ${2n ** 64n + 10_000n},`);
  assert.deepEqual([run.files_changed, /the text of output, 2000000 bytes\./.test(run.full_output_note)], [[], true]);
});

Deno.test("output is saved whole if it has a secret, or if two calls print the same", async () => {
  const script = python('print("key-of-the-" + "tests")\nprint("x\\n" * 600_000, end="")');
  const command = ["terminal", { cmd: "echo key-of-the-tests; yes x | head -600000" }];
  await using t = await testAgent([{ calls: [script, script, command, command] }, "Ok."]);
  await using _files = cleanUp(t);

  await t.ask("Go");

  const texts = lastResults(t.requests[1]).map(({ full_output_path }) => Deno.readTextFileSync(full_output_path));
  assert.deepEqual(texts.map((text) => text === MASKED + "x\n".repeat(600_000)), [true, true, true, true]);
});

Deno.test("a file stays whole while the same output is saved again", async () => {
  await using t = await testAgent(({ turn }) => turn % 2 ? "Ok." : { calls: Array(8).fill(["long"]) }, {
    tools: [long],
    toolsets: [],
  });
  await using _files = cleanUp(t);
  await t.ask("Go");
  const [{ full_output_path }] = lastResults(t.requests[1]);

  const sizes = new Set();
  let isSaving = true;
  const saved = t.ask("Again").finally(() => isSaving = false);
  while (isSaving) sizes.add(await Deno.stat(full_output_path).then(({ size }) => size, () => "missing"));

  assert.deepEqual([(await saved).messages.length, [...sizes]], [10, [LINES.length + MASKED.length]]);
});

Deno.test("rows give equal output the same name, and cannot read each other's file", async () => {
  const paths = [];
  const bothSaved = gate();
  async function script(request) {
    if (request.turn !== 1) return request.turn === 0 ? { calls: [["long"]] } : "Done.";

    const at = paths.push(lastResults(request)[0].full_output_path) - 1;
    if (at === 1) bothSaved.open();
    await bothSaved;
    return { calls: reads(paths[1 - at]) };
  }
  await using t = await testAgent(script, { tools: [long], toolsets: ["file", "code_execution"] });

  await t.rows([{ prompt: "Go" }, { prompt: "Go" }], { concurrency: 2 });

  assert.deepEqual([basename(paths[0]), paths[0].includes(t.home)], [basename(paths[1]), false]);
  const errors = t.requests.filter(({ turn }) => turn === 2).flatMap(lastResults).map(({ error }) => error);
  assert.deepEqual(errors.map((error) => /can use only its own/.test(error)), [true, true, true, true]);
});

Deno.test("the MCP server saves too, for the client's next script", async () => {
  await using t = await testServer();
  const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } };
  await using mcp = await mcpClient(new StreamableHTTPClientTransport(new URL(`${t.url}/mcp`), { requestInit }));
  const js = async (code) => JSON.parse((await mcp.js(code)).content[0].text);

  const { full_output_path } = await js('console.log("z".repeat(1_999_999))');
  using _file = { [Symbol.dispose]: () => Deno.removeSync(full_output_path) };
  const { result } = await js(`require("fs").readFileSync(${JSON.stringify(full_output_path)}, "utf8").length`);
  assert.equal(result, 2_000_000);
});

Deno.test("it comes back after the temporary folder is emptied, only for its owner, until it is old", async () => {
  const token = "token-of-another-owner";
  const replies = [{ calls: [["long"]] }, "Ok."];
  const config = { server: { tokens: { other: { token, toolsets: ["file"] } } } };
  await using t = await testAgent(() => replies.shift(), { tools: [long], config });
  await using _files = cleanUp(t);

  await t.ask("Go");
  const [{ full_output_path: path }] = lastResults(t.requests[1]);
  const resume = t.runtime.listChats()[0].id;

  await Deno.remove(path);
  replies.push({ calls: reads(path) }, "Ok.");
  await t.ask("Read it", {}, { resume });
  assert.deepEqual(valuesIn(t.requests[3]), READ);

  replies.push({ calls: reads(path) }, "Ok.");
  await t.rows([{ prompt: "Read it" }]);
  assert.deepEqual(lastResults(t.requests[5]).map(({ error }) => /outside the workspace/.test(error)), [true, true]);
  await using server = await t.runtime.serve({ port: 0 });
  assert.equal((await apiClient(server.url, token).post("/v1/tools/read_file", { path })).body.error.code, "denied");
  await assert.rejects(t.call("write_file", { path, content: "" }), { code: "denied" });

  const files = [path, join(t.home, "outputs", basename(path)), `${path}.mine`];
  await Deno.copyFile(path, files[2]);
  using _copy = { [Symbol.dispose]: () => Deno.removeSync(files[2]) };
  for (const file of files) await Deno.utime(file, 0, 0);
  await using later = await testAgent([], { home: t.home });
  await using _chat = await later.runtime.chat();
  assert.deepEqual(files.map((file) => existsSync(file)), [false, false, true]);
});

Deno.test("modelTools saves too, and a script reads the file even without read_file", async () => {
  await using t = await testAgent([], { toolsets: ["code_execution"] });
  const { call } = await t.runtime.modelTools();

  const { full_output_path } = JSON.parse((await call(...python('print("y" * 99_999)'))).content);
  using _file = { [Symbol.dispose]: () => Deno.removeSync(full_output_path) };
  const { result, error } = JSON.parse((await call(...reads(full_output_path)[0])).content);
  assert.deepEqual([error, result[0]], [null, 100_000]);
});

Deno.test("the results of one reply are cut to what a small context can take", async () => {
  const calls = Array.from({ length: 4 }, () => ["long"]);
  await using t = await testAgent([{ calls }, "Ok."], { tools: [long], toolsets: [], model: { context_length: 8000 } });
  await using _files = cleanUp(t);

  await t.ask("Go");

  const sizes = t.requests[1].messages.slice(-4).map(({ content }) => content.length);
  assert.ok(sizes.every((size) => size > 2000 && size <= 4000), `${sizes}`);
});

Deno.test("a result that overflows a context of unknown length is cut further, and keeps its path", async () => {
  const medium = simpleTool("medium", () => ({ text: LINES.slice(0, 30_000) }));
  const script = enforcing([{ calls: [["long"], ["medium"]] }, "Ok.", "Yes."], { contextTokens: 4000 });
  await using t = await testAgent(script, { tools: [long, medium], toolsets: [] });
  await using _files = cleanUp(t);

  assert.equal((await t.ask("Go")).answer, "Ok.");
  await t.ask("Still there?", {}, { resume: t.runtime.listChats()[0].id });

  const saved = lastResults(t.requests[2]).map(({ full_output_path }) => Deno.readTextFileSync(full_output_path));
  assert.deepEqual(saved, [LINES + MASKED, LINES.slice(0, 30_000)]);
  assert.deepEqual([script.rejections.length, changesOfPrefix(t.requests)], [1, [2]]);
});
