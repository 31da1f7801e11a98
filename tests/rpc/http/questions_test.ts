import assert from "node:assert/strict";
import { approver } from "../../support/approver.ts";
import { testCli } from "../../support/cli.ts";
import { eventually } from "../../support/processes.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";
import { echo } from "../../support/tools.ts";

const COLOUR = { question: "Which colour?", choices: ["red", "blue"] };
const ASK = `tools.clarify(${JSON.stringify(COLOUR)}).then((r) => r.user_response, (error) => error.code)`;
const GUARDED_ECHO = { tools: [echo], config: { approval: { require_confirmation: ["^echo"] } } };

let api;
const test = suite("questions over HTTP", async () => api = await testServer(GUARDED_ECHO));

async function reply(api, body) {
  const { id } = await eventually(async () => (await api.approvals())[0], "something is waiting");
  return await api.post(`/v1/approvals/${id}`, body);
}

async function resultOf(api, { run_id }) {
  const { data } = (await Array.fromAsync(api.events(run_id))).at(-1);
  return data.result;
}

for (const session of [undefined, "kept"]) {
  test(`questions of a ${session ? "session" : "plain"} run wait in turn, and take any text`, async () => {
    const run = await api.js(`await Promise.all([${ASK}, ${ASK}, ${ASK}, ${ASK}])`, { session });
    assert.equal(run.status, "awaiting_approval");

    const [{ id, created_at: _, call: _call, ...item }, ...others] = await api.approvals();
    const asked = { run_id: run.run_id, tool: "clarify", arguments: COLOUR, reason: COLOUR.question };
    assert.deepEqual([item, others], [{ ...asked, catastrophic: false, ...COLOUR }, []]);

    assert.deepEqual((await reply(api, { answer: "once" })).body, { id, run_id: run.run_id, answer: "once" });
    assert.equal((await api.post(`/v1/approvals/${id}`, { answer: "again" })).status, 409);
    for (const body of [{ answer: "deny" }, { decision: "deny" }, { answer: "青\0\n" }]) await reply(api, body);

    assert.deepEqual(await resultOf(api, run), ["once", "deny", "denied", "青\0\n"]);
  });
}

test("a reply of the wrong kind is a 400 that says what to send", async () => {
  const run = await api.js(`await tools.echo({}); await ${ASK}`);

  async function refuses(bodies, hint) {
    for (const body of [...bodies, {}, { decision: "deny", answer: "a" }]) {
      const { status, body: { error } } = await reply(api, body);
      assert.deepEqual([status, error.message.includes(hint)], [400, true]);
    }
  }

  await refuses([{ answer: "once" }], '{"decision": "once"}');
  await reply(api, { decision: "once" });
  await refuses([{ decision: "once" }, { decision: "always" }], '{"answer": "…"}');
  await reply(api, { answer: "red" });
  assert.equal(await resultOf(api, run), "red");
});

test("a token that may not approve answers its own questions, and no other's", async () => {
  const token = "a-token-that-may-not-approve";
  await using main = await testServer({ config: { server: { tokens: { bot: { token, toolsets: ["clarify"] } } } } });
  const bot = apiClient(main.url, token);

  const run = await bot.js(`await ${ASK}`);
  const [{ id }] = await bot.approvals();
  assert.equal((await main.post(`/v1/approvals/${id}`, { answer: "red" })).status, 404);

  await reply(bot, { answer: "blue" });
  assert.equal(await resultOf(bot, run), "blue");
});

test("with only approve, a question still waits, and keeps its id over a resume", async () => {
  const { approve, asked } = approver("once");
  await using api = await testServer({ ...GUARDED_ECHO, approve });

  for (const session of [undefined, "kept"]) {
    const run = await api.js(`await tools.echo({}); const a = await ${ASK}; await tools.echo({}); a`, { session });
    const waiting = await api.approvals();
    assert.equal((await api.post(`/v1/runs/${run.run_id}/resume`)).body.status, "awaiting_approval");
    assert.deepEqual(await api.approvals(), waiting);

    await reply(api, { answer: "red" });
    assert.equal(await resultOf(api, run), "red");
  }
  assert.deepEqual(asked.map(({ tool }) => tool), ["echo", "echo", "echo", "echo"]);
  assert.equal((await api.post("/v1/tools/clarify", COLOUR)).body.error.code, "unavailable");
});

test("with only clarify, that answers questions, and an approval still waits", async () => {
  const { approve: clarify, asked } = approver("blue");
  await using api = await testServer({ ...GUARDED_ECHO, clarify });

  const run = await api.js(`const a = await ${ASK}; await tools.echo({}); a`);
  await reply(api, { decision: "once" });
  assert.deepEqual([await resultOf(api, run), asked.length], ["blue", 1]);
  assert.equal((await api.post("/v1/tools/clarify", COLOUR)).body.user_response, "blue");
});

test("a question survives its server, and a terminal can answer the next", async () => {
  await using cli = await testCli();
  const first = await cli.serve();
  const { run_id } = await first.js(`console.log("got", await ${ASK}, await ${ASK})`);
  const waiting = await first.approvals();
  first.server.kill("SIGKILL");
  await first.server.ended();

  const second = await cli.serve();
  assert.deepEqual(await second.approvals(), waiting);
  await reply(second, { answer: "green" });
  await second.settled(run_id);

  const { stdout } = await cli.run(["runs", "show", run_id]);
  assert.match(stdout, /Waiting for an answer\n {2}Which colour\?\n {4}1\. red\n {4}2\. blue\n/);
  const unattended = await cli.run(["runs", "resume", run_id, "--yes", "--json"]);
  assert.equal(JSON.parse(unattended.stdout).status, "awaiting_approval");

  const terminal = cli.startInTerminal(["runs", "resume", run_id]);
  await terminal.sees("Answer: ");
  await terminal.type("2\r");
  await terminal.sees("got green blue");
  assert.equal((await terminal.finish()).code, 0);
});
