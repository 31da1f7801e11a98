import assert from "node:assert/strict";
import { createRuntime } from "../../../mod.ts";
import { testCli } from "../../support/cli.ts";
import { failure, modelServer } from "../../support/model_server.ts";
import { eventually } from "../../support/processes.ts";
import { jsonl, question, quizRuntime, stallingAt } from "./fixtures.ts";

const UNCHECKED = [{ prompt: "a" }, { prompt: "b" }];

Deno.test("a run tries each row group_size times, and reports the scores", async () => {
  await using test = await quizRuntime(["yes", "no", "yes", "yes"], { settings: { temperature: 0.5, model: "big" } });
  const { run_id, status, metrics } = await test.call("rl_start_training", { wait: true });

  assert.equal(status, "completed");
  assert.deepEqual(metrics, {
    rollouts: 4,
    finished: 4,
    scored: 4,
    failed: 0,
    unscored: 0,
    reward_mean: 0.75,
    percent_correct: 75,
    api_calls: 4,
    tokens: { input: 40, output: 20 },
  });
  assert.deepEqual((await test.call("rl_get_results", { run_id })).history, [
    { step: 1, id: "a", completions: 2, correct: 1, scores: [1, 0] },
    { step: 2, id: "b", completions: 2, correct: 2, scores: [1, 1] },
  ]);

  const { model, temperature } = test.model.requests[0].body;
  assert.deepEqual([model, temperature], ["big", 0.5]);
  await assert.rejects(test.call("rl_check_status", { run_id: ".." }), { code: "not_found" });
});

Deno.test("rows get no tool that the caller lacks, and no rl tool", async () => {
  const rows = [{ prompt: "a", toolsets: ["all"] }, { prompt: "b" }];
  await using test = await quizRuntime(() => "yes", { rows, toolsets: ["rl", "todo", "read_file"] });
  await test.call("rl_start_training", { wait: true });

  const offered = test.model.requests.map(({ body }) => body.tools.map((tool) => tool.function.name).sort().join());
  assert.deepEqual(offered, ["read_file,todo", "read_file,todo", "read_file", "read_file"]);
});

Deno.test("rows that are scripts need a caller who may run scripts", async () => {
  await using test = await quizRuntime([], { rows: [{ prompt: "a", code: "1" }], toolsets: ["rl"] });
  await assert.rejects(test.call("rl_start_training"), { code: "not_enabled" });
});

Deno.test("without a model the start itself fails, and leaves no run", async () => {
  await using test = await quizRuntime([], { config: {} });

  await assert.rejects(test.call("rl_start_training"), { code: "unavailable" });
  await assert.rejects(test.call("rl_test_inference"), { code: "unavailable" });
  assert.deepEqual(await test.call("rl_list_runs"), { runs: [], count: 0 });
});

Deno.test("a run that a model starts uses that model", async () => {
  await using callers = modelServer([{ calls: [["rl_start_training", { wait: true }]] }, "yes", "yes", "Done."]);
  await using test = await quizRuntime([], { rows: UNCHECKED, settings: { total_steps: 1 } });
  await using chat = await test.runtime.chat({ model: "mine", baseUrl: callers.url, apiKey: "key-of-the-caller" });
  await chat.send("Go.");

  const { runs: [{ status, model }] } = await test.call("rl_list_runs");
  assert.deepEqual([status, model, callers.requests.length], ["completed", "mine", 4]);
});

Deno.test("a stopped run is taken up as it was, without paying twice", async () => {
  const stall = stallingAt(2);
  await using test = await quizRuntime(stall.script, { rows: UNCHECKED });
  using _released = stall;

  const { run_id, status } = await test.call("rl_start_training");
  assert.equal(status, "running");
  await stall.reached;
  await assert.rejects(test.call("rl_start_training", { run_id }), { message: /running already/ });

  const stopped = await test.call("rl_stop_training", { run_id });
  assert.deepEqual([stopped.status, stopped.metrics.finished], ["stopped", 1]);

  await test.call("rl_edit_config", { field: "group_size", value: 9 });
  await Deno.remove(`${test.home}/environments/quiz.jsonl`);
  const resumed = await test.call("rl_start_training", { run_id, wait: true });
  assert.deepEqual([resumed.status, resumed.metrics.finished, test.model.requests.length], ["completed", 4, 5]);
});

Deno.test("rl_test_inference compares models, and says why one failed", async () => {
  const script = ({ body }) => ({ good: "yes", poor: "no" })[body.model] ?? failure(404, "No such model.");
  await using test = await quizRuntime(script);
  const request = { num_steps: 1, group_size: 2, models: ["poor", "good", "absent"] };
  const { models_tested, summary } = await test.call("rl_test_inference", request);

  assert.deepEqual(
    models_tested.map(({ model, accuracy, total_completions }) => [model, accuracy, total_completions]),
    [
      ["poor", 0, 2],
      ["good", 1, 2],
      ["absent", 0, 0],
    ],
  );
  assert.match(models_tested[2].error, /^Every rollout failed\..*No such model/);
  assert.deepEqual(summary, {
    steps_requested: 1,
    models_tested: 3,
    models_succeeded: 2,
    best_model: "good",
    avg_accuracy: 0.5,
    environment_working: true,
  });
});

for (const [ending, expected] of [["a stop", "stopped"], ["a kill", "interrupted"]]) {
  Deno.test(`other processes watch a run, see it ${expected} after ${ending}, and take it up`, async () => {
    const stall = stallingAt(2);
    await using model = modelServer(stall.script);
    using _released = stall;
    await using cli = await testCli({ config: `model: ${JSON.stringify(model.config)}\n` });

    await using watcher = await createRuntime({ home: cli.home, workspace: cli.workspace, toolsets: ["rl"] });
    const call = watcher.callTool;

    await Deno.mkdir(`${cli.home}/environments`);
    await Deno.writeTextFile(`${cli.home}/environments/quiz.jsonl`, jsonl(question("a")));
    await call("rl_select_environment", { name: "quiz" });
    await call("rl_edit_config", { field: "max_num_workers", value: 1 });

    const worker = cli.start(["call", "rl_start_training", '{"wait": true}', "--toolsets", "rl"]);
    await stall.reached;
    const { run_id, status } = await eventually(async () => (await call("rl_list_runs")).runs[0], "the run is listed");
    assert.equal(status, "running");

    if (expected === "stopped") await call("rl_stop_training", { run_id });
    else worker.kill("SIGKILL");
    await worker.ended();
    assert.equal((await call("rl_check_status", { run_id })).status, expected);

    const resumed = await call("rl_start_training", { run_id, wait: true });
    assert.deepEqual([resumed.status, resumed.metrics.scored, model.requests.length], ["completed", 4, 5]);
  });
}
