import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { testCli } from "../../support/cli.ts";
import { eventually } from "../../support/processes.ts";

const STEPS = 6;

/** Each step appends its number to the run's own log, so an effect that happened twice would show. */
const PIPELINES = {
  javascript: `
const step = (n) => tools.terminal({ cmd: "echo " + n + " >> " + inputs.log }).then(() => "done", (error) => error.code);
const outcomes = [];
for (let n = 0; n < ${STEPS}; n += 2) {
  outcomes.push(...await Promise.all([step(n), step(n + 1)]));
  console.log(n);
}
outcomes`,
  python: `
outcomes = []
for n in range(0, ${STEPS}, 2):
    calls = [("terminal", {"cmd": f"echo {step} >> {inputs['log']}"}) for step in (n, n + 1)]
    outcomes += [getattr(outcome, "code", "done") for outcome in _call_tools(calls, return_exceptions=True)]
    print(n)
outcomes`,
};

const linesOf = (path) => Deno.readTextFile(path).then((text) => text.split("\n").filter(Boolean), () => []);

Deno.test("a server killed at 50 seeded points loses no accepted run and repeats no effect", async () => {
  await using cli = await testCli();

  // A point is how many effects have happened, and how much longer the server then lives.
  const point = fc.record({
    effects: fc.nat(STEPS),
    extraMs: fc.nat(6),
    language: fc.constantFrom("javascript", "python"),
  });
  const points = await fc.sample(point, { seed: 50, numRuns: 50, unbiased: true });
  // One language after the other, so that a run finds the sandbox that the last one's resume has started.
  points.sort((a, b) => a.language.localeCompare(b.language));
  const seen = { interrupted: 0, unknown: 0 };

  let api = await cli.serve();
  for (const [index, { effects, extraMs, language }] of points.entries()) {
    const log = join(cli.workspace, `${index}.log`);
    const accepted = await api.post("/v1/runs", { code: PIPELINES[language], language, inputs: { log }, wait: false });
    assert.equal(accepted.status, 202);

    while ((await linesOf(log)).length < effects) await new Promise((resolve) => setTimeout(resolve, 1));
    await new Promise((resolve) => setTimeout(resolve, extraMs));
    api.server.kill("SIGKILL");
    await api.server.finish();

    api = await cli.serve();
    const path = `/v1/runs/${accepted.body.run_id}`;
    let { body: run } = await api.get(path);
    if (run.status !== "success") {
      assert.deepEqual([run.status, run.resumable], ["interrupted", true]);
      run = (await api.post(`${path}/resume`)).body;
      seen.interrupted++;
    }
    assert.deepEqual([run.error, run.output], [null, "0\n2\n4\n"]);

    const logged = await linesOf(log);
    run.result.forEach((outcome, step) => {
      const times = logged.filter((line) => line === String(step)).length;
      assert.ok(
        outcome === "done" ? times === 1 : outcome === "outcome_unknown" && times <= 1,
        `${index}: ${run.result} ${logged}`,
      );
    });
    seen.unknown += Number(run.result.includes("outcome_unknown"));

    const events = await Array.fromAsync(api.events(run.run_id));
    assert.equal(events.filter(({ event }) => event === "output").map(({ data }) => data.text).join(""), run.output);
  }

  assert.equal((await api.get("/v1/runs?limit=100&status=success")).body.runs.length, 50);
  assert.ok(seen.interrupted >= 20 && seen.unknown >= 5, `the kills must land inside runs: ${JSON.stringify(seen)}`);
});

Deno.test("a run that waits for approval outlives a killed server, and any server on the store can finish it", async () => {
  await using cli = await testCli({ files: { "scratch/a": "" } });
  const [first, second] = [await cli.serve(), await cli.serve()];

  const { run_id } = await first.js(
    'await tools.terminal({ cmd: "echo 1 >> log" }); await tools.terminal({ cmd: "rm -r scratch" }); 7',
  );
  first.server.kill("SIGKILL");
  await first.server.finish();

  const [{ id }] = await second.approvals();
  await second.post(`/v1/approvals/${id}`, { decision: "once" });
  assert.deepEqual([(await second.settled(run_id)).result, await linesOf(join(cli.workspace, "log"))], [7, ["1"]]);
});

Deno.test("SIGTERM drains: runs under way end, new ones are refused, and one that outlasts the wait can be resumed", async () => {
  await using cli = await testCli({ config: "server: { drain_seconds: 3 }\n" });
  const api = await cli.serve();
  const waitFor = (file) =>
    `while (!(await tools.list_files({ glob: "${file}" })).entries.length) await new Promise((wake) => setTimeout(wake, 20)); "${file}"`;

  const [quick, slow] = [api.js(waitFor("soon")), api.js(waitFor("never"))];
  const { runs } = await eventually(async () => {
    const { body } = await api.get("/v1/runs?status=running");
    return body.runs.filter(({ tool_calls_made }) => tool_calls_made > 1).length === 2 && body;
  }, "both runs have had an answer, and so wait for no process to start");
  const following = Array.fromAsync(api.events(runs[0].run_id));

  api.server.kill("SIGTERM");
  await eventually(async () => (await api.get("/healthz")).status === 503, "the server is draining");
  assert.equal((await api.post("/v1/runs", { code: "1" })).status, 503);

  await Deno.writeTextFile(join(cli.workspace, "soon"), "");
  assert.deepEqual([(await quick).result, (await slow).status, (await following).at(-1).event], [
    "soon",
    "interrupted",
    "end",
  ]);
  assert.equal((await api.server.finish()).code, 0);

  await Deno.writeTextFile(join(cli.workspace, "never"), "");
  assert.equal((await cli.run(["runs", "resume", (await slow).run_id])).stdout, '"never"\n');
});

Deno.test("a full disk fails the call before its effect, and the server lives on", async () => {
  await using cli = await testCli();

  // A limit on file size fails writes as a full disk does, and needs no root.
  const api = await cli.serve("trap '' XFSZ; ulimit -f 20000");
  const { result: { made, code, message } } = await api.js(`
for (let made = 0; made < 200; made++) {
  const error = await tools.write_file({ path: made + ".txt", content: "x".repeat(1e6) }).then(() => {}, (error) => error);
  if (error) return { made, code: error.code, message: error.message };
}`);

  assert.deepEqual([code, [...Deno.readDirSync(cli.workspace)].length], ["failed", made]);
  assert.match(message, /Nothing was done, because the journal cannot be written/);
  assert.ok(made > 0);

  const refused = await api.post("/v1/runs", { code: `// ${"x".repeat(4e6)}`, language: "javascript" });
  assert.deepEqual([refused.status, (await api.get("/v1/runs")).status], [507, 200]);
});
