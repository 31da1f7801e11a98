import { memory, nesting, outputKept, scriptSize, serverWithDoors, toolCalls } from "./edges.ts";

const EDGES = { toolCalls: toolCalls(50), outputKept, scriptSize, nesting, memory: memory(46, 64) };

Deno.test("each limit lets through what is below it, and stops what is above", async (test) => {
  await using s = await serverWithDoors({ code_execution: { max_tool_calls: 50 }, sandbox: { memory_mb: 48 } });

  for (const [name, tryEdge] of Object.entries(EDGES)) {
    for (const [door, run] of Object.entries(s.doors)) await test.step(`${name}, by ${door}`, () => tryEdge(run));
  }
});
