import assert from "node:assert/strict";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import * as fc from "fast-check";
import { chatCompletions } from "../../../backends/model/chat_completions.ts";
import { gate, testAgent } from "../../support/agent.ts";
import { modelServer } from "../../support/model_server.ts";

const chunk = (delta, finish_reason = null) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
const streamed = (body) => new Response(body, { headers: { "content-type": "text/event-stream" } });

const prompt = [{ role: "user", content: [{ type: "text", text: "Go" }] }];
const text = fc.string({ unit: "grapheme", minLength: 1, maxLength: 4 });

const TEXT_DELTA = fc.oneof(
  fc.record({ content: text }),
  fc.record({ reasoning_content: text }),
  fc.record({ reasoning: text, content: fc.constant(null) }),
  text.map((text) => ({ content: [{ type: "text", text }] })),
  text.map((text) => ({ content: [{ type: "thinking", thinking: [{ type: "text", text }] }] })),
);

const CALL = fc.record({ value: text, cut: fc.nat(8), style: fc.constantFrom("usual", "late name", "no index") });

function callDeltas({ value, cut, style }, index) {
  const [id, name, json] = [`call_${index}`, `tool_${index}`, JSON.stringify({ value })];
  const [head, tail] = [json.slice(0, cut), json.slice(cut)];

  const pieces = {
    "usual": [{ index, id, function: { name, arguments: head } }, { index, function: { arguments: tail } }],
    "late name": [{ index, id, function: { arguments: head } }, { index, function: { name, arguments: tail } }],
    "no index": [{ id, function: { name, arguments: json } }],
  };
  return pieces[style].map((piece) => ({ tool_calls: [piece] }));
}

async function readBySdk(url) {
  const { stream } = await createOpenAICompatible({ name: "compatible", baseURL: url })("m").doStream({ prompt });
  const parts = await Array.fromAsync(stream);
  const ofType = (type) => parts.filter((part) => part.type === type);

  assert.deepEqual(ofType("error"), []);
  return {
    content: ofType("text-delta").map(({ delta }) => delta).join(""),
    reasoning: ofType("reasoning-delta").map(({ delta }) => delta).join(""),
    calls: ofType("tool-call").map(({ toolCallId, toolName, input }) => [toolCallId, toolName, input]),
  };
}

async function readByUs(url) {
  const ask = chatCompletions("m", { baseUrl: url }, (body) => body);
  const { message } = await ask({ prompt, abortSignal: new AbortController().signal }, { onProgress() {} });

  return {
    content: message.content,
    reasoning: message.reasoning.map(({ text }) => text).join(""),
    calls: message.tool_calls.map((call) => [call.id, call.name, call.arguments]),
  };
}

Deno.test("chunks are gathered into the reply that the SDK's own reading of the stream gives", async () => {
  let body;
  await using server = modelServer(() => streamed(body), { keepRequests: false });

  await fc.assert(
    fc.asyncProperty(fc.array(TEXT_DELTA), fc.array(CALL, { maxLength: 3 }), async (texts, calls) => {
      body = [...texts, ...calls.flatMap(callDeltas)].map((delta) => chunk(delta)).join("") + chunk({}, "stop");
      const ours = await readByUs(server.url);

      assert.deepEqual(ours, await readBySdk(server.url));
      assert.equal(ours.calls.length, calls.length);
    }),
    { seed: 6, numRuns: 100 },
  );
});

Deno.test("text is heard while the rest of the reply is still to come", async () => {
  const heard = gate();

  async function* body() {
    yield chunk({ content: "One, " });
    await heard;
    yield chunk({ content: "two." }, "stop");
  }
  await using t = await testAgent([streamed(ReadableStream.from(body()).pipeThrough(new TextEncoderStream()))]);

  const { answer } = await t.ask("Count", { onEvent: ({ text }) => text === "One, " && heard.open() });
  assert.equal(answer, "One, two.");
});

Deno.test("an event may take several lines, and needs no blank line after it", async () => {
  const spread = JSON.stringify({ choices: [{ delta: { content: "A" } }] }, null, 1).replace(/^/gm, "data: ");
  const tight = [chunk({ content: "B" }), chunk({ content: "C" }, "stop")].map((event) => event.trim()).join("\n");
  await using t = await testAgent([streamed(`${spread}\n\n${tight}`)], { model: { max_retries: 0 } });

  assert.equal((await t.ask("Go")).answer, "ABC");
});

Deno.test("a refusal is the model's answer", async () => {
  await using t = await testAgent([streamed(chunk({ refusal: "I will " }) + chunk({ refusal: "not." }, "stop"))]);

  assert.equal((await t.ask("Go")).answer, "I will not.");
});

Deno.test("Gemini's signature of a thought goes back with its call", async () => {
  const extra_content = { google: { thought_signature: "signed" } };
  const call = { index: 0, id: "a", function: { name: "todo", arguments: "{}" }, extra_content };
  await using t = await testAgent([streamed(chunk({ tool_calls: [call] }, "tool_calls")), "Done."]);

  await t.ask("Go");

  assert.deepEqual(t.requests[1].messages[2].tool_calls[0].extra_content, extra_content);
});

Deno.test("a call that never gets its name fails the reply", async () => {
  const call = { index: 0, id: "a", function: { arguments: "{}" } };
  await using t = await testAgent([streamed(chunk({ tool_calls: [call] }, "tool_calls"))], {
    model: { max_retries: 0 },
  });

  assert.match((await t.ask("Go")).error, /One of the reply's calls has no name/);
});
