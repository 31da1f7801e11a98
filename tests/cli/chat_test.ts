import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { testAgentCli } from "../support/agent.ts";
import { testCli } from "../support/cli.ts";
import { failure, lastResults, modelServer } from "../support/model_server.ts";
import { eventually } from "../support/processes.ts";

const said = ({ messages }) => messages.slice(1).map(({ content }) => content);

Deno.test("chat -q prints the answer alone, once, and the chat can be resumed", async () => {
  await using t = await testAgentCli([
    { text: "Looking.", calls: [["list_files"]] },
    { text: "Half an", cut: "close" },
    "It is empty.",
    "Yes.",
    failure(400, "No"),
  ]);

  const first = await t.run(["chat", "-q", "What is here?"]);
  assert.deepEqual([first.code, first.stdout], [0, "It is empty.\n"]);
  assert.match(
    first.stderr,
    /^Looking.\n→ list_files \{\}\n.*Trying again in .*\nTo go on: talaria chat --resume \S+\n$/,
  );

  const id = first.stderr.trim().split(" ").at(-1);
  const second = await t.run(["chat", "--resume", id, "-q", "-", "--json"], "Sure?");
  assert.deepEqual(JSON.parse(second.stdout), {
    chat_id: id,
    exit_reason: "completed",
    error: null,
    answer: "Yes.",
    api_calls: 1,
    tokens: { input: 10, output: 5 },
  });
  assert.deepEqual(said(t.requests[3]).slice(-2), ["It is empty.", "Sure?"]);

  const third = await t.run(["chat", "--continue", "-q", "Again"]);
  assert.deepEqual([third.code, third.stdout], [1, ""]);
  assert.match((await t.run(["chat", "--list"])).stdout, new RegExp(`\n${id} .* 7 +What is here\\?\n$`));
});

Deno.test("each line of a pipe is a message, or a command", async () => {
  await using t = await testAgentCli(({ body, turn }) => `${body.model} ${turn}`);

  const { code, stdout, stderr } = await t.run(
    ["chat"],
    "One\\\nmore\r\n\n/model big\n/usr/bin?\n/new\nThree\n/usage\n/exit\nNever",
  );

  assert.deepEqual([code, stdout], [0, "scripted 0\nbig 1\nbig 0\n"]);
  assert.deepEqual(said(t.requests[1]), ["One\nmore", "scripted 0", "/usr/bin?"]);
  assert.match(stderr, /3 model calls, 30 tokens in, 15 out\./);
});

Deno.test("at a terminal, a reply streams, approvals are asked for, and Ctrl-C stops only the turn", async () => {
  await using t = await testAgentCli([
    { calls: [["terminal", { cmd: "rm -r scratch" }]] },
    { text: "Removing\x1b[2J it", cut: "stall" },
    "Still here.",
  ], { files: { "scratch/a": "" } });

  const chat = t.startInTerminal(["chat"]);
  await chat.sees("> ");
  await chat.type("Tidy up\r");
  await chat.sees("Allow it?");
  await chat.type("y\n");
  await chat.sees("Removing[2J it");
  await chat.type("\x03");
  await chat.sees("> ", 2);
  await chat.type("Hello?\r");
  await chat.sees("> ", 3);
  await chat.type("\x04");

  const { code, stdout } = await chat.ended();
  assert.equal(code, 0);
  assert.match(stdout, /It was interrupted.*Still here\..*To go on/s);
  assert.equal(existsSync(join(t.workspace, "scratch")), false);
});

Deno.test("what is pasted at a terminal is one message, with whatever is typed around it", async () => {
  await using t = await testAgentCli(["Mended."]);

  const chat = t.startInTerminal(["chat"]);
  await chat.sees("\x1b[?2004h");
  await chat.sees("> ");
  await chat.type("Mend \x1b[200~this:\r\ndef f(): \\\r\r\treturn '四'\r\x1b[20");
  await chat.sees("四");
  await chat.type("1~Thanks\r");
  await chat.sees("> ", 2);
  await chat.type("\x04");

  const { stdout } = await chat.ended();
  assert.deepEqual(t.requests.map(said), [["Mend this:\ndef f(): \\\n\n\treturn '四'\nThanks"]]);
  assert.ok(stdout.lastIndexOf("\x1b[?2004l") > stdout.lastIndexOf("\x1b[?2004h"));
});

Deno.test("a chat stays at the endpoint that it was given, until it is given another", async () => {
  await using own = modelServer(() => "Own.");
  await using t = await testAgentCli(() => "Configured.");
  const goOn = async (flags, input) => (await t.run(["chat", ...flags], input)).stdout;

  assert.equal(await goOn(["--base-url", own.url], "Private"), "Own.\n");
  assert.equal(await goOn(["-c"], "More\n/model other\nMore\n/new\nMore"), "Own.\n".repeat(3));
  assert.deepEqual([t.requests.length, own.requests.at(-1).headers.authorization], [0, undefined]);

  assert.equal(await goOn(["-c", "--base-url", t.server.url], "Move"), "Configured.\n");
  assert.equal(await goOn(["-c"], "Stay"), "Configured.\n");
});

Deno.test("a chat that was killed during a call resumes with that call's outcome unknown", async () => {
  const calls = [["todo"], ["terminal", { cmd: "touch began; sleep 60" }]];
  await using t = await testAgentCli([{ calls }, "I see."]);

  const chat = t.start(["chat", "-q", "Go"]);
  await eventually(() => existsSync(join(t.workspace, "began")), "the call has begun");
  chat.kill("SIGKILL");
  await chat.ended();

  assert.equal((await t.run(["chat", "-c", "-q", "Well?"])).stdout, "I see.\n");
  assert.deepEqual(lastResults(t.requests[1]).map(({ error_code }) => error_code), [undefined, "outcome_unknown"]);
});

Deno.test("talaria model saves a choice, and a new endpoint does not get the old one's key", async () => {
  await using server = modelServer(() => "Ok.");
  await using t = await testCli({
    config: "model: {default: old, base_url: 'http://old.invalid', api_key: old-key} # mine\n",
  });

  const saved = await t.run(["model", "new", "--base-url", server.url]);
  await t.run(["chat", "-q", "Hi"]);

  assert.equal(saved.stdout, `new at ${server.url}\n`);
  assert.equal(server.requests[0].body.model, "new");
  assert.ok(!JSON.stringify(server.requests[0].headers).includes("old-key"));
  assert.deepEqual(JSON.parse((await t.run(["model", "--json"])).stdout), {
    model: "new",
    provider: "auto",
    base_url: server.url,
  });
  assert.equal((await t.run(["model", "x", "--base-url", "nowhere"])).code, 2);
});

Deno.test("the menu of talaria model lists an endpoint's models, and keeps its key in .env", async () => {
  await using server = modelServer(() => "Ok.");
  await using t = await testCli({ config: "model: just-a-name\n" });

  const menu = t.startInTerminal(["model"]);
  const steps = [["Which provider", "\x1b[A\r"], ["base URL", `${server.url}\r`], ["Its key", "own-secret\r"], [
    "large",
    "sma\r",
  ]];
  for (const [cue, keys] of steps) {
    await menu.sees(cue);
    await menu.type(keys);
  }
  assert.equal((await menu.ended()).code, 0);
  await t.run(["chat", "-q", "Hi"]);

  assert.deepEqual([server.requests[0].body.model, server.requests[0].headers.authorization], [
    "small",
    "Bearer own-secret",
  ]);
  assert.ok(!(await t.readConfig()).includes("own-secret"));
});

Deno.test("the menu takes a name that the endpoint does not list", async () => {
  await using server = modelServer([]);
  await using t = await testCli();

  const menu = t.startInTerminal(["model"]);
  const steps = { "Which provider": "\x1b[A\r", "base URL": `${server.url}\r`, "Its key": "\r", "large": "lately\r" };
  for (const [cue, keys] of Object.entries(steps)) {
    await menu.sees(cue);
    await menu.type(keys);
  }
  await menu.ended();

  assert.equal((await t.run(["model"])).stdout, `lately at ${server.url}\n`);
});
