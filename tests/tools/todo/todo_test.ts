import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { simpleTool } from "../../support/tools.ts";

const item = (id, content, status = "pending") => ({ id, content, status });

Deno.test("todo replaces the list, reads it back and counts each status", async () => {
  await using t = await testRuntime({ toolsets: ["todo", "safe"] });
  const todos = [item("a", "Plan", "completed"), item("b", "Build", "in_progress"), item("c", "Ship")];
  const expected = { todos, summary: { total: 3, pending: 1, in_progress: 1, completed: 1, cancelled: 0 } };

  await t.call("todo", { todos: [item("old", "Goes away")] });

  assert.deepEqual(await t.call("todo", { todos }), expected);
  assert.deepEqual(await t.call("todo"), expected);
  assert.deepEqual((await t.call("todo", { todos: [] })).todos, []);
});

Deno.test("merge changes the given fields in place and appends new items", async () => {
  await using t = await testRuntime({ toolsets: ["todo"] });
  await t.call("todo", { todos: [item("1", "Plan"), item("2", "Build", "in_progress")] });

  const changes = [{ id: 3, content: "Ship" }, { id: 1, status: "completed" }, { id: "2", content: "Code" }];
  const { todos } = await t.call("todo", { todos: changes, merge: true });

  assert.deepEqual(todos, [item("1", "Plan", "completed"), item("2", "Code", "in_progress"), item("3", "Ship")]);
});

Deno.test("an id that comes twice is one item, with its later fields", async () => {
  await using t = await testRuntime({ toolsets: ["todo"] });
  const { todos } = await t.call("todo", {
    todos: [item("a", "One"), item("b", "Two"), item("a", "Uno", "cancelled")],
  });

  assert.deepEqual(todos, [item("a", "Uno", "cancelled"), item("b", "Two")]);
});

Deno.test("a refused write changes nothing", async () => {
  await using t = await testRuntime({ toolsets: ["todo"] });
  const full = Array.from({ length: 256 }, (_, n) => item(String(n), "Task"));
  const merge = (...todos) => t.call("todo", { todos: [{ id: "0", status: "completed" }, ...todos], merge: true });
  await t.call("todo", { todos: full });

  await assert.rejects(merge(item("x", "More")), {
    code: "limit_exceeded",
    message: /257 items, and the limit is 256/,
  });
  await assert.rejects(merge({ id: "x" }), { code: "invalid_arguments", message: /new item "x" needs content/ });
  await assert.rejects(merge(item("1", "x".repeat(4001))), { code: "invalid_arguments", message: /4000/ });
  await assert.rejects(merge(item("1", "Task", "done")), { code: "invalid_arguments", message: /in_progress/ });
  assert.deepEqual((await t.call("todo")).todos, full);
});

Deno.test("parallel merges all count", async () => {
  await using t = await testRuntime({ toolsets: ["todo"] });
  const items = Array.from({ length: 20 }, (_, n) => item(String(n), "Task"));

  await Promise.all(items.map((one) => t.call("todo", { todos: [one], merge: true })));
  assert.deepEqual((await t.call("todo")).todos, items);
});

Deno.test("a run has a list of its own, and has it again when resumed", async () => {
  const controller = new AbortController();
  const stop = simpleTool("stop", () => controller.abort());
  await using t = await testRuntime({ toolsets: ["todo"], tools: [stop] });
  await t.call("todo", { todos: [item("outer", "Not the run's")] });

  const code = `
await tools.todo({ todos: [{ id: "a", content: "First" }], merge: true });
await tools.stop();
(await tools.todo({ todos: [{ id: "b", content: "Second" }], merge: true })).todos`;
  const first = await t.js(code, { signal: controller.signal });
  assert.equal(first.status, "interrupted");

  assert.deepEqual((await t.runtime.runs.resume(first.run_id)).result, [item("a", "First"), item("b", "Second")]);
  assert.deepEqual((await t.call("todo")).todos, [item("outer", "Not the run's")]);
});
