import assert from "node:assert/strict";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, jsonSchema, stepCountIs, tool } from "ai";
import OpenAI from "openai";
import { z } from "zod";
import { Talaria } from "../../../../rpc/clients/typescript/mod.js";
import { imagesIn, PNG } from "../../../support/displays.ts";
import { modelServer } from "../../../support/model_server.ts";
import { testServer } from "../../../support/server.ts";
import { mockServer } from "../../../support/stand_in.ts";
import { suite } from "../../../support/suite.ts";

let talaria, codeMode;
const test = suite("execute_code as a model's tool", async () => {
  const stack = new AsyncDisposableStack();
  const config = { agent: { max_result_bytes: 2000 }, approval: { require_confirmation: ["needs-approval"] } };
  const { url, token } = stack.use(await testServer({ config }));

  talaria = stack.use(new Talaria({ url, token }));
  codeMode = await talaria.modelTools({ tools: { price } });
  return stack;
});

const price = tool({
  description: "The price of an item, in cents.",
  inputSchema: z.object({ item: z.string() }),
  execute: ({ item }) => item.length * 100,
});

const js = (code) => ({ code, language: "javascript" });
const SCRIPT = js(`display("data:image/png;base64,${PNG}"); await tools.price({ item: "tea" })`);
const MESSAGES = [{ role: "user", content: "What does tea cost?" }];

const scriptedModel = (...more) =>
  modelServer([{ whole: true, calls: [["execute_code", SCRIPT]] }, ...more, { whole: true, text: "300 cents." }]);

function assertConversation({ requests }, answer) {
  const [{ body: { tools } }, { body }] = [requests[0], requests.at(-1)];
  const { name, description, parameters, input_schema } = tools[0].function ?? tools[0];

  assert.deepEqual([tools.length, name, answer], [1, "execute_code", "300 cents."]);
  assert.match(description, /price[^]*The price of an item, in cents/);
  assert.deepEqual(parameters ?? input_schema, codeMode.anthropic[0].input_schema);
  assert.match(JSON.stringify(body), /\\"result\\":300,/);
  assert.deepEqual(imagesIn(body), [PNG]);
}

test("in the AI SDK", async () => {
  await using server = scriptedModel({ whole: true, calls: [["execute_code", js("1")]] });
  const { text } = await generateText({
    model: createOpenAICompatible({ name: "scripted", baseURL: server.url })("m"),
    tools: codeMode.aiSdk,
    prepareStep: codeMode.prepareStep,
    messages: MESSAGES,
    stopWhen: stepCountIs(5),
  });
  assertConversation(server, text);
});

test("in OpenAI's chat completions", async () => {
  await using server = scriptedModel();
  const openai = new OpenAI({ baseURL: server.url, apiKey: "key" });
  const ask = async (messages) =>
    (await openai.chat.completions.create({ model: "m", tools: codeMode.openAi, messages })).choices[0].message;

  const first = await ask(MESSAGES);
  const last = await ask([...MESSAGES, first, ...await codeMode.answerOpenAi(first)]);
  assertConversation(server, last.content);
  assert.deepEqual(server.requests[1].messages.map(({ role }) => role), ["user", "assistant", "tool", "user"]);
  assert.deepEqual(await codeMode.answerOpenAi(last), []);
});

test("in OpenAI's Responses API", async () => {
  const calls = [
    { type: "function_call", call_id: "a", name: "execute_code", arguments: JSON.stringify(SCRIPT) },
    { type: "function_call", call_id: "b", name: "the_programs_own", arguments: "{}" },
  ];
  await using server = mockServer(() => ({ object: "response", id: "r", output: calls }));
  const { responses } = new OpenAI({ baseURL: server.url, apiKey: "key" });

  const first = await responses.create({ model: "m", tools: codeMode.openAiResponses, input: MESSAGES });
  await responses.create({
    model: "m",
    previous_response_id: first.id,
    input: await codeMode.answerOpenAiResponses(first),
  });

  const [{ tools: [declared] }, { input: [{ output: [text, image], ...item }, ...rest] }] = server.requests.map((
    { json },
  ) => json);
  assert.deepEqual([declared.type, declared.name, declared.strict], ["function", "execute_code", false]);
  assert.deepEqual([item, rest], [{ type: "function_call_output", call_id: "a" }, []]);
  assert.deepEqual([text.type, JSON.parse(text.text).result], ["input_text", 300]);
  assert.deepEqual(image, { type: "input_image", image_url: `data:image/png;base64,${PNG}`, detail: "auto" });
});

const anthropicAt = ({ url }) => new Anthropic({ baseURL: new URL(url).origin, apiKey: "key" });

test("in Anthropic's messages", async () => {
  await using server = scriptedModel();
  const ask = (messages) =>
    anthropicAt(server).messages.create({ model: "m", max_tokens: 100, tools: codeMode.anthropic, messages });

  const first = await ask(MESSAGES);
  const results = { role: "user", content: await codeMode.answerAnthropic(first) };
  const last = await ask([...MESSAGES, { role: "assistant", content: first.content }, results]);
  assertConversation(server, last.content[0].text);
  assert.deepEqual(Object.keys(server.requests[0].body.tools[0]), ["name", "description", "input_schema"]);
});

test("in Anthropic's tool runner", async () => {
  await using server = scriptedModel();
  const request = { model: "m", max_tokens: 100, tools: codeMode.anthropic, messages: MESSAGES };

  assertConversation(server, (await anthropicAt(server).beta.messages.toolRunner(request)).content[0].text);
});

test("the SDKs that start a reply's calls together run them in order", async () => {
  const drivers = [
    (server, { aiSdk: tools }) => {
      const model = createOpenAICompatible({ name: "scripted", baseURL: server.url })("m");
      return generateText({ model, tools, messages: MESSAGES, stopWhen: stepCountIs(2) });
    },
    (server, { anthropic: tools }) =>
      anthropicAt(server).beta.messages.toolRunner({ model: "m", max_tokens: 100, tools, messages: MESSAGES }),
  ];
  const calls = ["await new Promise((end) => setTimeout(end, 100)); 1", "2"].map((code) => ["execute_code", js(code)]);

  for (const drive of drivers) {
    const results = [];
    await using server = modelServer([{ whole: true, calls }, { whole: true, text: "Done." }]);
    await drive(server, await talaria.modelTools({ onRun: ({ result }) => results.push(result) }));
    assert.deepEqual(results, [1, 2]);
  }
});

test("a model is told of its mistakes, and cannot choose what the program chooses", async () => {
  const codeOf = async (name, args) => {
    const { content, failed } = await codeMode.call(name, args);
    return failed && JSON.parse(content).error_code;
  };

  assert.equal(await codeOf("price", {}), "unknown_tool");
  for (const args of ['{"code": ', {}, { code: "1", timeout: "soon" }, { code: "1", workspace: "another" }]) {
    assert.equal(await codeOf("execute_code", args), "invalid_arguments");
  }
  assert.equal(await codeOf("execute_code", js('await tools.terminal({ cmd: "echo needs-approval" })')), "denied");
  assert.equal(await codeOf("execute_code", { ...js("1"), session: null }), false);
  assert.equal(await codeOf("execute_code", '{"code": "1", "inputs": {"a": 1e999}}'), "invalid_arguments");

  const safe = await talaria.modelTools({ toolsets: ["safe"] });
  assert.match((await safe.call("execute_code", { code: "1", engine: "native" })).content, /Use the wasm engine/);
});

test("the program is told of its own mistakes", async () => {
  await assert.rejects(talaria.modelTools({ image: false }), /no option image\./);

  const tools = await talaria.modelTools({ onStart: () => talaria.execute({ code: " " }) });
  await assert.rejects(tools.call("execute_code", js("1")), /blank/);
});

test("the signal of modelTools stops a reply's script, and those after it never start", async () => {
  const stop = new AbortController();
  const statuses = [];
  const tools = await talaria.modelTools({
    signal: stop.signal,
    onStart: () => stop.abort(),
    onRun: ({ status }) => statuses.push(status),
  });
  const use = {
    type: "tool_use",
    name: "execute_code",
    input: js("await new Promise((end) => setTimeout(end, 9000))"),
  };

  await assert.rejects(tools.answerAnthropic({ content: [use, use] }), { name: "AbortError" });
  assert.deepEqual(statuses, ["interrupted"]);
});

test("two sets of tools share no session", async () => {
  const probe = { ...js("typeof secret"), session: "main" };
  const resultOf = async (tools) => JSON.parse((await tools.call("execute_code", probe)).content).result;
  await codeMode.call("execute_code", { ...js("var secret = 1"), session: "main" });

  assert.deepEqual([await resultOf(codeMode), await resultOf(await talaria.modelTools())], ["number", "undefined"]);
});

test("a model's scripts share the program's files, and keep their own inputs", async () => {
  let workspace;
  const options = { language: "javascript", files: { "a.txt": "a" }, inputs: { x: 1 } };
  const tools = await talaria.modelTools({ ...options, onRun: (run) => workspace = run.workspace });
  const resultOf = async (args) => JSON.parse((await tools.call("execute_code", args)).content).result;
  const READ = 'require("fs").readFileSync("a.txt", "utf8")';

  await resultOf({
    code: 'var kept = inputs; require("fs").appendFileSync("a.txt", "b")',
    session: "s",
    inputs: { x: 0, y: 2 },
  });
  assert.deepEqual(await resultOf({ code: `[kept, ${READ}]`, session: "s" }), [{ x: 1, y: 2 }, "ab"]);

  await talaria.workspaces.get(workspace).delete();
  assert.equal(await resultOf({ code: READ, session: "" }), "a");

  const [{ description, input_schema }] = tools.anthropic;
  assert.match(description, /Write every script in javascript/);
  assert.deepEqual(input_schema.properties.language.enum, ["javascript"]);
});

test("a result is cut to size, while onRun gets all of it", async () => {
  const runs = [];
  const blind = await talaria.modelTools({ tools: { price }, images: false, onRun: (run) => runs.push(run) });
  const { content, images } = await blind.call("execute_code", js(`console.log("x".repeat(9000)); ${SCRIPT.code}`));
  const { result, truncated, images_note } = JSON.parse(content);

  assert.ok(content.length < 2200 && !content.includes(PNG));
  assert.deepEqual([result, truncated, images], [300, true, []]);
  assert.match(images_note, /not attached/);
  assert.deepEqual([runs[0].output.length, runs[0].displays[0].data], [9001, PNG]);
});

test("the AI SDK's own schemas, generators and needsApproval work in a script's tools", async () => {
  const tools = {
    count: tool({
      inputSchema: jsonSchema({ type: "object", properties: { to: { type: "integer" } } }),
      async *execute({ to }, { abortSignal }) {
        for (let n = 1; n <= to && !abortSignal.aborted; n++) yield n;
      },
    }),
    refund: tool({
      inputSchema: z.object({ cents: z.int() }),
      needsApproval: ({ cents }) => cents > 5,
      execute: () => "done",
    }),
  };
  const script = js(`[await tools.count({ to: 3 }), await tools.refund({ cents: 1 }),
    await tools.refund({ cents: 9 }).catch((error) => error.code)]`);

  assert.deepEqual((await talaria.execute({ ...script, tools })).result, [3, "done", "denied"]);
  assert.deepEqual((await talaria.execute({ ...script, tools, approve: () => "once" })).result, [3, "done", "done"]);
});
