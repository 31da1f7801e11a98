import assert from "node:assert/strict";
import { testAgent } from "../support/agent.ts";
import { failure } from "../support/model_server.ts";

Deno.test("mixture_of_agents merges the drafts that it gets, and names those that failed", async () => {
  const replies = { a: "Draft A", b: failure(400, "No such model"), c: "", judge: "Merged." };
  await using t = await testAgent(({ body }) => replies[body.model], {
    toolsets: ["moa"],
    config: { moa: { reference_models: ["a", "b", "c"], aggregator_model: "judge" } },
  });

  const { response, models_used, failures } = await t.call("mixture_of_agents", { user_prompt: "Why?" });

  assert.deepEqual([response, models_used], ["Merged.", { reference_models: ["a"], aggregator_model: "judge" }]);
  assert.deepEqual(failures.map(({ model }) => model), ["b", "c"]);
  assert.deepEqual(t.requests.map(({ body }) => body.temperature), [0.6, 0.6, 0.6, 0.4]);
  assert.match(t.requests[3].messages[0].content, /\[\s+"Draft A"\s+\]$/);
});

Deno.test("by default the main model drafts four times, and with no draft the call fails", async () => {
  await using t = await testAgent(({ prompt }) => prompt === "Why?" ? "Because." : failure(400, "No"), {
    toolsets: ["moa"],
  });

  await t.call("mixture_of_agents", { user_prompt: "Why?" });
  assert.deepEqual(t.requests.map(({ body }) => body.model), Array(5).fill("scripted"));
  await assert.rejects(t.call("mixture_of_agents", { user_prompt: "How?" }), /No model gave a draft.*400: No/);
});

Deno.test("a draft or a merge that was cut short or withheld is a failure", async () => {
  const replies = { a: "Whole.", b: { text: "Proba", finish: "length" }, c: { text: "I", finish: "content_filter" } };
  const judged = ["Merged.", replies.b];
  await using t = await testAgent(({ body }) => replies[body.model] ?? judged.shift(), {
    toolsets: ["moa"],
    config: { moa: { reference_models: ["a", "b", "c"], aggregator_model: "judge" } },
  });

  assert.deepEqual((await t.call("mixture_of_agents", { user_prompt: "Why?" })).failures, [
    { model: "b", error: "The answer of b was cut short. Raise model.max_tokens." },
    { model: "c", error: "The answer of c was withheld by its provider." },
  ]);
  await assert.rejects(t.call("mixture_of_agents", { user_prompt: "Why?" }), /answer of judge was cut short/);
});

Deno.test("a model that refuses a temperature is asked without one", async () => {
  const apiError = () => failure(400, "Unsupported value: 'temperature' does not support 0.6 with this model.");
  await using t = await testAgent(({ body }) => "temperature" in body ? apiError() : "Because.", { toolsets: ["moa"] });

  const { response, failures } = await t.call("mixture_of_agents", { user_prompt: "Why?" });
  assert.deepEqual([response, failures], ["Because.", []]);
});
