/** The limits that are slow or large at their default values. `main.ts --limits` runs this under a memory cap. */

import { frameSize, memory, runTime, serverWithDoors, toolCalls } from "../limits/edges.ts";

const EDGES = { toolCalls: toolCalls(10_000), memory: memory(508, 530), frameSize };

Deno.test("the default limits", async (test) => {
  await using s = await serverWithDoors();
  const timed = Promise.allSettled(Object.values(s.doors).map(runTime(300)));

  for (const [name, tryEdge] of Object.entries(EDGES)) {
    for (const [door, run] of Object.entries(s.doors)) await test.step(`${name}, by ${door}`, () => tryEdge(run));
  }

  await test.step("runTime, by both doors", async () => {
    for (const { reason } of await timed) if (reason) throw reason;
  });
});
