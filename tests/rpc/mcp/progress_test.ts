import assert from "node:assert/strict";
import { mock } from "node:test";
import { Progress } from "../../../rpc/mcp/progress.ts";

Deno.test("progress comes at once, then at most four times a second and at least every five seconds", () => {
  using stack = new DisposableStack();
  stack.defer(() => mock.reset());
  mock.timers.enable({ apis: ["setInterval", "Date"] });
  mock.method(performance, "now", Date.now);

  const sent = [];
  const notify = ({ params }) => Promise.resolve(sent.push([Date.now(), params.message]));
  const progress = new Progress((text) => text);
  stack.use(progress.reportTo({ mcpReq: { _meta: { progressToken: 1 }, notify } }));

  progress.note("One");
  progress.note("Two");
  for (let beat = 0; beat < 40; beat++) mock.timers.tick(250);

  assert.deepEqual(sent, [[0, "Running"], [250, "Two"], [5250, "Running"]]);
});
