import assert from "node:assert/strict";
import { z } from "zod";
import { currentFacts } from "./facts.ts";
import { breaches, recordedFacts } from "./record.ts";
import { inputFacts, outputFacts } from "./schema_facts.ts";

Deno.test("the public surface", async (t) => {
  const [recorded, current] = [await recordedFacts(), await currentFacts()];

  await t.step("has lost nothing, and demands nothing new", () => {
    assert.deepEqual(breaches(recorded, current), []);
  });

  await t.step("is all recorded", () => {
    const changed = new Set(recorded).symmetricDifference(new Set(current));
    assert.equal(changed.size, 0, `Record these with \`deno task docs\`:\n${[...changed].join("\n")}`);
  });

  await t.step("would be missed in each of its parts", () => {
    const samples = [
      "cli talaria run --inputs takes a value",
      'config terminal.backend takes "docker"',
      "error outcome_unknown exists",
      "http POST /mcp exists",
      "http POST /v1/runs body.code takes string",
      "library BatchOptions.concurrency can be number",
      "library Runtime.execute can be called",
      "library createRuntime is a value",
      "script javascript global _call_tool exists",
      "script python global _call_tools exists",
      "script python hermes_tools terminal(1) is command",
      "tool terminal input.command is cmd",
      "tool terminal result always has exit_code",
    ];
    const without = recorded.filter((fact) => !samples.includes(fact));
    assert.deepEqual(breaches(recorded, without), samples.map((fact) => `gone: ${fact}`));
  });
});

Deno.test("a schema may widen, and may not narrow", () => {
  const shape = { path: z.string(), mode: z.enum(["a", "b"]).optional(), limit: z.int().max(100).optional() };
  const after = (factsOf, change) => {
    const facts = (shape) => factsOf("x", z.toJSONSchema(z.strictObject(shape)));
    return breaches(facts(shape), facts({ ...shape, ...change }));
  };

  assert.deepEqual(after(inputFacts, { more: z.object({ key: z.string().min(1) }).optional() }), []);
  assert.deepEqual(after(inputFacts, { path: z.string().optional(), limit: z.int().max(200).optional() }), []);
  assert.deepEqual(after(outputFacts, { more: z.string() }), []);

  assert.deepEqual(after(inputFacts, { more: z.string() }), ["new: x needs more"]);
  assert.deepEqual(after(inputFacts, { mode: z.enum(["a"]).optional() }), ['gone: x.mode takes "b"']);
  assert.deepEqual(after(inputFacts, { limit: z.int().max(50).optional() }), ["new: x.limit needs at most 50"]);
  assert.deepEqual(after(inputFacts, { path: z.string().min(1) }), ["new: x.path needs a length of at least 1"]);
  assert.deepEqual(after(outputFacts, { path: z.string().optional() }), ["gone: x always has path"]);
});
