import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createRuntime } from "../../mod.ts";
import { gate, jsonLines, promptOf, readLines, testAgentCli } from "../support/agent.ts";
import { testCli } from "../support/cli.ts";
import { failure } from "../support/model_server.ts";
import { childrenOf, eventually } from "../support/processes.ts";

const BATCH = ["batch", "rows.jsonl", "--out", "out"];
const dataset = (...rows) => jsonLines(rows.map((row) => typeof row === "string" ? { prompt: row } : row));
const withRows = (...rows) => ({ files: { "rows.jsonl": dataset(...rows) } });
const rewrite = (t, ...rows) => Deno.writeTextFile(join(t.workspace, "rows.jsonl"), dataset(...rows));
const paidFor = (t) => t.requests.splice(0).map(({ prompt }) => prompt).sort();
const savedText = (t) => Deno.readTextFile(join(t.workspace, "out", "trajectories.jsonl"));

/** The same batch through the library, for the sittings of a test in which the command is not what is looked at. */
async function sitting({ home, workspace }, options) {
  await using runtime = await createRuntime({ home, workspace });
  return await runtime.batch({ dataset: join(workspace, "rows.jsonl"), out: join(workspace, "out"), ...options });
}

Deno.test("the example dataset runs with no model, and every row earns its reward", async () => {
  await using t = await testCli();

  const { code, stdout } = await t.run([
    "batch",
    join(import.meta.dirname, "../../examples/dataset.jsonl"),
    "--out",
    "o",
  ]);

  assert.equal(code, 0);
  assert.match(
    stdout,
    /^Rows +4\nCompleted +4\nMean reward +1\n +several +1\n +single +1\nTime .*\nSaved to +o\/trajectories.jsonl\n$/,
  );
  const { tool_statistics } = JSON.parse(await Deno.readTextFile(join(t.workspace, "o", "statistics.json")));
  assert.deepEqual(tool_statistics, {
    execute_code: { count: 4, success: 4, failure: 0, success_rate: 100, failure_rate: 0 },
  });
});

Deno.test("a dangerous command is denied in a batch, even at a terminal, unless the operator opts in", async () => {
  const calls = [["terminal", { cmd: "rm -r scratch" }]];
  const row = { prompt: "Tidy", files: { "scratch/a": "" }, check: "import os\nos.path.exists('scratch/a')" };
  await using t = await testAgentCli(({ turn }) => turn === 0 ? { calls } : "Ok.", withRows(row));

  const { stdout } = await t.startInTerminal(BATCH).ended();
  await t.run([...BATCH.with(3, "yes"), "--yes"]);

  const [denied] = await t.saved();
  assert.match(stdout, /\[#{24}\] 1\/1/);
  assert.match(denied.conversations[3].value, /there is nobody to ask.*"error_code": "denied"/);
  assert.deepEqual([denied.reward, (await t.saved("../yes/trajectories.jsonl"))[0].reward], [1, 0]);
});

Deno.test("resume goes by a row's identity, not by its place", async () => {
  await using t = await testAgentCli(() => "Ok.", withRows("A", "B"));
  await sitting(t, { maxSamples: 1 });
  const before = await savedText(t);
  assert.deepEqual(paidFor(t), ["A"]);

  await rewrite(t, "C", "A", "B", { prompt: 7 });
  const { code, stdout, stderr } = await t.run([...BATCH, "--resume", "--json"]);

  assert.deepEqual([code, paidFor(t)], [1, ["B", "C"]]);
  assert.match(
    stderr,
    /warning: rows.jsonl, line 4: prompt: It must be text or a list of messages\. The row is left out\./,
  );
  assert.ok((await savedText(t)).startsWith(before));
  assert.deepEqual((await t.saved()).map(({ metadata }) => metadata.batch_num), [0, 1, 1]);
  const { total_prompts, completed, skipped, bad_rows, api_calls } = JSON.parse(stdout);
  assert.deepEqual([total_prompts, completed, skipped, bad_rows, api_calls], [3, 3, 1, 1, 3]);
});

Deno.test("resume counts repeated prompts, retries failures, and replaces a row that was edited under its id", async () => {
  let isDown = true;
  const script = ({ prompt }) => isDown && prompt === "Flaky" ? failure(400, "No") : "Ok.";
  await using t = await testAgentCli(script, withRows("Same", "Same", "Flaky", { id: "x", prompt: "Old" }, "Removed"));

  const first = await t.run(BATCH);
  assert.deepEqual([first.code, paidFor(t).length], [1, 5]);
  assert.match(first.stderr, /Row 2: failed\. .*400: No.*Add --resume/s);
  assert.deepEqual((await t.saved()).filter(({ completed }) => !completed).map(promptOf), ["Flaky"]);

  isDown = false;
  await rewrite(t, "Same", "Flaky", "Same", "Same", { id: "x", prompt: "New" });
  const { code, stdout, stderr } = await t.run([...BATCH, "--resume", "--verbose"]);

  assert.deepEqual([code, paidFor(t)], [0, ["Flaky", "New", "Same"]]);
  assert.match(stdout, /^Rows +5 .*\nOther rows +1 .*\nCompleted +6\nModel calls/);
  assert.match(stderr, /^Row 4, id "x": completed/m);
  assert.deepEqual((await t.saved()).map(promptOf).sort(), ["Flaky", "New", "Removed", "Same", "Same", "Same"]);
  assert.deepEqual((await t.saved("superseded.jsonl")).map(promptOf).sort(), ["Flaky", "Old"]);
});

Deno.test("rows without reasoning are set aside only on request, and are not paid for again", async () => {
  await using t = await testAgentCli(
    ({ prompt }) => prompt === "C" ? "<think>Hm.</think>Ok." : "Ok.",
    withRows("A", "B", "C"),
  );

  const { stdout } = await t.run([...BATCH, "--require-reasoning"]);
  assert.equal(paidFor(t).length, 3);
  const { discarded_no_reasoning } = await sitting(t, { requireReasoning: true, resume: true });

  assert.deepEqual([paidFor(t), discarded_no_reasoning], [[], 2]);
  assert.match(stdout, /^Discarded +2 /m);
  assert.deepEqual((await t.saved()).map(promptOf), ["C"]);
});

Deno.test("after SIGKILL and a torn line, each row is saved once and no finished row is paid for again", async () => {
  const prompts = Array.from({ length: 30 }, (_, n) => `Row ${n}`);
  let stalls = true;
  const script = ({ prompt }) => stalls && prompts.indexOf(prompt) >= 12 ? { text: "Hm", cut: "stall" } : "Ok.";
  await using t = await testAgentCli(script, withRows(...prompts));

  const batch = t.start(BATCH);
  await eventually(() => t.requests.length === 16, "the batch is stuck part-way");
  assert.match((await t.run([...BATCH, "--resume"])).stderr, /Another batch is writing to out/);
  const [rowsFolder] = (await childrenOf(batch.pid)).flatMap(({ command }) => /\S+\/rows-\w+/.exec(command) ?? []);
  assert.ok(existsSync(rowsFolder));

  batch.kill("SIGKILL");
  await batch.ended();
  await eventually(() => !existsSync(rowsFolder), "the rows' workspaces are gone");
  await Deno.writeTextFile(join(t.workspace, "out", "trajectories.jsonl"), '{"prompt_index":12,"id', { append: true });
  stalls = false;
  paidFor(t);

  assert.equal((await t.run([...BATCH, "--resume"])).code, 0);
  assert.deepEqual(paidFor(t), prompts.slice(12).sort());
  assert.deepEqual((await t.saved()).map(promptOf).sort(), prompts.toSorted());
});

Deno.test("Ctrl-C ends a batch with its summary, and saves no row that it cut short", async () => {
  const stuck = gate();
  const script = ({ prompt }) => prompt === "A" ? "Ok." : (stuck.open(), { text: "Hm", cut: "stall" });
  await using t = await testAgentCli(script, withRows("A", "B", "C"));

  const batch = t.start([...BATCH, "--concurrency", "1"]);
  await stuck;
  batch.kill("SIGINT");

  const { code, stdout } = await batch.ended();
  assert.deepEqual([code, (await t.saved()).map(promptOf)], [130, ["A"]]);
  assert.match(stdout, /^Not run +2$/m);
});

Deno.test("Hermes' flags work as they are spelled there", async () => {
  await using t = await testAgentCli(() => "Ok.", withRows("A", "B", "C"));

  await t.run([
    ...[
      "batch",
      "--dataset_file=rows.jsonl",
      "--batch_size=2",
      "--run_name=my_run",
      "--num_workers=1",
      "--max_turns=3",
    ],
    ...["--distribution=terminal_only", "--model=other", "--providers_order=a,b", "--reasoning_disabled"],
    ...["--resume=True", "--list_distributions=False"],
  ]);

  const lines = await readLines(join(t.workspace, "data", "my_run", "trajectories.jsonl"));
  assert.deepEqual(lines.map(({ metadata }) => metadata.batch_num), [0, 0, 1]);
  assert.deepEqual([lines[0].toolsets_used, lines[0].metadata.model], [["terminal", "file"], "other"]);
  const { provider, reasoning_effort } = t.requests[0].body;
  assert.deepEqual([provider, reasoning_effort], [{ order: ["a", "b"] }, "none"]);
});

Deno.test("what keeps a batch from starting is one message, and nothing is written or lost", async () => {
  await using t = await testAgentCli(() => "Ok.", { files: { "rows.jsonl": dataset("A"), "empty.jsonl": "\n" } });
  await using bare = await testCli(withRows("A"));
  const refusal = async (cli, args) => {
    const { code, stdout, stderr } = await cli.run(args);
    assert.deepEqual([code, stdout, stderr.split("\n").length], [2, "", 2], stderr);
    return stderr;
  };

  assert.match(await refusal(bare, BATCH), /No model is chosen/);
  assert.equal(existsSync(join(bare.workspace, "out")), false);
  assert.match(await refusal(t, BATCH.with(1, "missing")), /Cannot read the dataset missing: No such file/);
  assert.match(await refusal(t, BATCH.with(1, "empty.jsonl")), /has no valid row/);

  await sitting(t);
  const before = await savedText(t);
  assert.match(await refusal(t, BATCH), /already holds trajectories\. Pass --resume/);
  assert.match(await refusal(t, [...BATCH, "--resume", "--format", "openai"]), /is in the sharegpt format/);
  assert.equal(await savedText(t), before);
});

Deno.test("resume forgets the failure of a row that was fixed, and nothing that --max-samples leaves out", async () => {
  const shared = ["A", "B"].map((prompt) => ({ id: "t", prompt }));
  await using t = await testAgentCli(
    ({ prompt }) => prompt === "Typo" ? failure(400, "No") : "Ok.",
    withRows(...shared, "Typo"),
  );
  await sitting(t);
  paidFor(t);

  await rewrite(t, ...shared, "Mended");
  await t.run([...BATCH, "--resume", "--max-samples", "1"]);
  assert.deepEqual(paidFor(t), []);

  const { failed, remaining } = await sitting(t, { resume: true });
  assert.deepEqual([failed, remaining, paidFor(t)], [0, 0, ["Mended"]]);
  assert.deepEqual((await t.saved()).map(promptOf).sort(), ["A", "B", "Mended"]);
});

Deno.test("resume takes no line out for a row that it does not run", async () => {
  const rows = (prompt) => [1, 2].map((id) => ({ id, prompt: `${prompt} ${id}` }));
  await using t = await testAgentCli(() => "Ok.", withRows(...rows("Old")));
  await sitting(t);
  await rewrite(t, ...rows("New"));

  const before = await savedText(t);
  await assert.rejects(sitting(t, { resume: true, provider: "nope" }), /needs an endpoint/);
  assert.equal(await savedText(t), before);

  await sitting(t, { resume: true, maxSamples: 1 });
  assert.deepEqual((await t.saved()).map(promptOf), ["Old 2", "New 1"]);
});

Deno.test("lines that were copied without their manifest are resumed in their own format", async () => {
  await using t = await testAgentCli(() => "Ok.", withRows("A"));
  await sitting(t, { format: "openai" });
  await Deno.remove(join(t.workspace, "out", "batch.json"));
  await rewrite(t, "A", "B");

  await assert.rejects(sitting(t, { resume: true, format: "sharegpt" }), /is in the openai format/);
  await sitting(t, { resume: true });
  assert.deepEqual((await t.saved()).map(({ messages }) => messages[1].content), ["A", "B"]);
});

Deno.test("--samples ends with pass@k, a changed temperature is refused, and the best samples are exported", async () => {
  const replies = ["yes", "no", "no", "no"];
  const rows = ["A", "B"].map((prompt) => ({ prompt, check: "{'right': inputs['answer'] == 'yes'}" }));
  await using t = await testAgentCli(() => replies.shift(), withRows(...rows));

  const { stdout, stderr } = await t.run([
    ...BATCH,
    "--samples",
    "2",
    "--temperature",
    "0",
    "--logprobs",
    "--concurrency",
    "1",
  ]);
  assert.deepEqual(stdout.split("\n").slice(0, 9).map((line) => line.trim().split(/  +/)), [
    ["Rows", "2 (2 samples of each)"],
    ["Samples", "4"],
    ["Completed", "4"],
    ["Mean reward", "0.25"],
    ["95% interval", "0 to 1"],
    ["right", "0.25"],
    ["pass@1", "0.25 (95% interval 0.02668 to 0.8021)"],
    ["pass@2", "0.5 (95% interval 0.09453 to 0.9055)"],
    ["A pass", "a reward of 1 or more"],
  ]);
  assert.deepEqual([t.requests[0].body.temperature, t.requests[0].body.logprobs], [0, true]);
  assert.match(stderr, /The server gave no token ids/);

  const [refused, exported] = await Promise.all([
    t.run([...BATCH, "--resume", "--temperature", "0.7"]),
    t.run([
      "batches",
      "export",
      "out",
      "--out",
      "best.jsonl",
      "--format",
      "hf",
      "--best-of-group",
      "--min-reward",
      "1",
    ]),
  ]);
  assert.equal(refused.code, 2);
  assert.match(refused.stderr, /out was run with temperature 0, not 0\.7\. To resume it, pass --temperature 0\./);
  assert.equal(exported.stdout, "Exported 1 of 4 lines to best.jsonl, as hf.\n");
  assert.deepEqual((await t.saved("../best.jsonl")).map(({ messages }) => messages.at(-1).content), ["yes"]);
});
