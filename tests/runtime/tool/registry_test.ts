import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Registry } from "../../../runtime/tool/registry.ts";
import { listOf } from "../../../runtime/tool/scope.ts";
import { simpleTool } from "../../support/tools.ts";

Deno.test("the list of a narrowed selection selects the same tools again", async () => {
  const registry = new Registry({ preset: ["a", "b"] });
  for (const toolset of ["a", "b", "hidden"]) {
    const tools = ["read", "write"].map((effect) => simpleTool(`${toolset}_${effect}`, () => {}, [effect]));
    registry.add(toolset, tools);
  }
  registry.onlyByName.add("hidden");

  const list = fc.subarray(["all", "*", "safe", "preset", ...registry.toolsets.keys(), ...registry.tools.keys()], {
    maxLength: 3,
  });
  const property = fc.property(list, fc.array(list, { maxLength: 3 }), (own, narrowings) => {
    const enabled = narrowings.reduce((left, names) => registry.narrow(left, names), registry.select(own));
    assert.deepEqual([...registry.select(listOf(enabled)).tools.keys()], [...enabled.tools.keys()]);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
