import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { ToolError } from "../../mod.ts";
import { approver } from "../support/approver.ts";
import { testRuntime } from "../support/runtime.ts";

const COLOUR = { question: "Which colour?", choices: ["red", "blue"] };

Deno.test("clarify puts its question to the callback, and returns the answer", async () => {
  const { approve: clarify, asked } = approver("blue", "deny");
  await using t = await testRuntime({ toolsets: ["clarify", "safe"], clarify });

  const { run_id, result } = await t.js("await tools.clarify(inputs)", { inputs: COLOUR });
  assert.deepEqual(result, { question: "Which colour?", choices_offered: ["red", "blue"], user_response: "blue" });
  assert.deepEqual(asked, [{ id: asked[0].id, run_id, ...COLOUR }]);

  const open = await t.call("clarify", { question: "Why?" });
  assert.deepEqual(open, { question: "Why?", choices_offered: [], user_response: "deny" });

  assert.deepEqual((await t.runtime.runs.replay(run_id)).result, result);
  assert.equal(asked.length, 2);
});

Deno.test("clarify is unavailable without its callback, whatever approves", async () => {
  await using t = await testRuntime({ approve: () => "once", config: { approvals: { mode: "off" } } });

  await assert.rejects(t.call("clarify", COLOUR), {
    code: "unavailable",
    message: "There is nobody to ask. Go on with your best judgement, and say what you assumed.",
  });
});

Deno.test("clarify refuses a blank question and a fifth choice", async () => {
  await using t = await testRuntime({ clarify: () => "a" });

  await assert.rejects(t.call("clarify", { question: " " }), { code: "invalid_arguments", message: /question/ });
  await assert.rejects(t.call("clarify", { question: "?", choices: [..."abcde"] }), {
    code: "invalid_arguments",
    message: /choices/,
  });
});

Deno.test("a clarify callback can decline, fail or be cancelled", async () => {
  const cancel = new AbortController();
  const behaviours = {
    decline: () => Promise.reject(new ToolError("denied", "Not now.")),
    crash: () => Promise.reject(new Error("No screen.")),
    nothing: () => undefined,
    hang: () => new Promise(() => cancel.abort()),
  };
  await using t = await testRuntime({ clarify: ({ question }) => behaviours[question]() });
  const ask = (question) => t.call("clarify", { question }, { signal: cancel.signal });

  await assert.rejects(ask("decline"), { code: "denied", message: "Not now." });
  await assert.rejects(ask("crash"), { code: "failed", message: "Asking the user failed: No screen." });
  await assert.rejects(ask("nothing"), { code: "failed", message: /returned no string/ });
  await assert.rejects(ask("hang"), { message: /cancelled/ });
});

Deno.test("a question outlasts the time limits of the run and of approvals", async () => {
  await using t = await testRuntime({ clarify: () => sleep(1500, "late"), config: { approval: { timeout: 0.1 } } });

  const { result } = await t.js("(await tools.clarify(inputs)).user_response", { inputs: COLOUR, timeout: 1 });
  assert.equal(result, "late");
});
