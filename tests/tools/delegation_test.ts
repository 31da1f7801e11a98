import assert from "node:assert/strict";
import { gate, testAgent } from "../support/agent.ts";
import { failure, lastResults } from "../support/model_server.ts";
import { eventually } from "../support/processes.ts";
import { testRuntime } from "../support/runtime.ts";

const toolsIn = ({ body }) => body.tools?.map((tool) => tool.function.name) ?? [];

Deno.test("a child starts blank with narrower tools, and its parent hears what it changed and what went wrong", async () => {
  const work = [
    ["write_file", { path: "a.txt", content: "a" }],
    ["execute_code", { code: "open('b.txt', 'w').write('b')" }],
    ["read_file", { path: "missing" }],
    ["terminal", { cmd: "true" }],
  ];
  const task = { goal: "Write", context: "Two files", toolsets: ["file", "code_execution", "memory", "debugging"] };
  await using t = await testAgent([{ calls: [["delegate_task", task]] }, { calls: work }, "Wrote them.", "Done."]);

  await t.ask("A private thought", {}, { model: "parents" });

  const child = t.requests[1];
  assert.deepEqual(child.messages.slice(1), [{ role: "user", content: "Write\n\nContext:\nTwo files" }]);
  assert.deepEqual(toolsIn(child), ["read_file", "write_file", "patch", "search_files", "list_files", "execute_code"]);

  const [{ results: [report] }] = lastResults(t.requests[3]);
  const { status, summary, model, api_calls, tokens, files_changed, problems, tool_trace } = report;
  assert.deepEqual([status, summary, model, api_calls], ["completed", "Wrote them.", "parents", 2]);
  assert.deepEqual(tokens, { input: 20, output: 10 });
  assert.deepEqual(files_changed.sort(), ["a.txt", "b.txt"]);
  assert.deepEqual(problems.map(({ tool }) => tool).sort(), ["read_file", "terminal"]);
  assert.deepEqual(tool_trace.map(({ status }) => status), ["ok", "ok", "error", "error"]);
});

Deno.test("three children work at once, across the calls of a script, and the rest wait their turn", async () => {
  const release = gate();
  let [atWork, most] = [0, 0];
  await using t = await testAgent(async ({ prompt }) => {
    most = Math.max(most, ++atWork);
    await release;
    atWork--;
    return prompt === "2" ? failure(400, "No") : `Did ${prompt}`;
  });

  const run = t.js(`
    const calls = [["0", "1", "2", "3"], ["4", "5"]].map((goals) => ({ tasks: goals.map((goal) => ({ goal })) }));
    (await Promise.all(calls.map(tools.delegate_task))).flatMap(({ results }) => results.map((r) => r.summary || r.status))`);
  await eventually(() => atWork >= 3, "three children are at work");
  release.open();

  assert.deepEqual((await run).result, ["Did 0", "Did 1", "failed", "Did 3", "Did 4", "Did 5"]);
  assert.equal(most, 3);
});

Deno.test("only an orchestrator delegates, and only within the depth limit", async () => {
  const deeper = { calls: [["delegate_task", { goal: "Deeper", role: "orchestrator" }]] };

  for (const [max_spawn_depth, role, expected] of [[1, "orchestrator", 1], [2, "leaf", 1], [2, "orchestrator", 2]]) {
    await using t = await testAgent(({ turn }) => turn === 0 ? deeper : "Ok.", {
      config: { delegation: { max_spawn_depth } },
    });
    await t.call("delegate_task", { goal: "Start", role });

    const firstTurns = t.requests.filter(({ turn }) => turn === 0);
    assert.equal(firstTurns.length, expected);
    assert.ok(!toolsIn(firstTurns.at(-1)).includes("delegate_task"));
  }
});

Deno.test("cancelling stops the children at work and starts no other; one that overruns is a timeout", async () => {
  const script = ({ prompt }) => prompt === "C" ? "Ok." : { text: "Hm", cut: "stall" };
  await using t = await testAgent(script, { config: { delegation: { max_concurrent_children: 1 } } });

  const cancel = new AbortController();
  const call = t.call("delegate_task", { tasks: [{ goal: "A" }, { goal: "B" }] }, { signal: cancel.signal });
  await eventually(() => t.requests.length === 1, "the first child is at work");
  cancel.abort();
  await assert.rejects(call, /cancelled/);

  await t.call("delegate_task", { goal: "C" });
  assert.deepEqual(t.requests.map(({ prompt }) => prompt), ["A", "C"]);

  await using hurried = await testAgent(script, { config: { delegation: { child_timeout_seconds: 0.2 } } });
  assert.equal((await hurried.call("delegate_task", { goal: "D" })).results[0].status, "timeout");
});

Deno.test("a child's script does not wait for the sandbox that its parent's script holds", async () => {
  const script = { calls: [["execute_code", { code: "6 * 7", language: "javascript" }]] };
  await using t = await testAgent((request) => request.turn === 0 ? script : `${lastResults(request)[0].result}`, {
    config: { sandbox: { pool_size: 1 } },
  });

  assert.equal((await t.js('(await tools.delegate_task({ goal: "Count" })).results[0].summary')).result, "42");
});

Deno.test("a child's dangerous command is asked about, and its commands are reported", async () => {
  const calls = [["terminal", { cmd: "rm -r scratch" }], ["terminal", { cmd: "echo no >&2; exit 3" }]];
  const asked = [];
  await using t = await testAgent([{ calls }, "Ok."], {
    approve: (request) => asked.push(request.arguments) && "deny",
  });

  const { results: [{ commands_run, problems }] } = await t.call("delegate_task", { goal: "Tidy" });

  assert.deepEqual([asked, commands_run], [[{ cmd: "rm -r scratch" }], ["echo no >&2; exit 3"]]);
  assert.deepEqual(problems.map(({ error }) => /refused|Exit code 3\. no/.test(error)), [true, true]);
});

Deno.test("delegate_task says what is wrong with a call, or with the set-up", async () => {
  await using t = await testAgent([]);
  await using bare = await testRuntime();

  await assert.rejects(t.call("delegate_task", {}), { code: "invalid_arguments" });
  await assert.rejects(t.call("delegate_task", { goal: " " }), /Give either goal/);
  await assert.rejects(t.call("delegate_task", { goal: "", tasks: [{ goal: "A", toolsets: ["flie"] }] }), /flie/);
  await assert.rejects(t.call("delegate_task", { goal: "A", toolsets: ["flie"] }), /nearest names are: file/);
  await assert.rejects(bare.call("delegate_task", { goal: "A" }), { code: "unavailable", message: /talaria model/ });
});
