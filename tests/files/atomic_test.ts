import assert from "node:assert/strict";
import { join } from "node:path";
import { refill } from "../differential/refill.ts";
import { testCli } from "../support/cli.ts";
import { eventually, isRunning } from "../support/processes.ts";
import { testRuntime } from "../support/runtime.ts";
import { testServer } from "../support/server.ts";
import { bytesBelow, HAS_PYTHON, helperOf, stoppedAt, treeOf } from "./support.ts";

const FILES = { "a": "alpha", "b": "beta", "d/c": "gamma", "d/e": "delta", "untouched": new Uint8Array(2_000_000) };

const WORK = `open("a", "w").write("by open")
tools.write_file(path="new/tool", content="by a tool")
tools.terminal(cmd="touch -r b ref; echo -n BETA > b; touch -r ref b; mv d moved; unlink moved/e; chmod 600 moved/c")
print("worked")
`;

Deno.test("an atomic run", async ({ step }) => {
  await using t = await testRuntime({ approve: () => "once" });
  const start = async () => (await refill(t.workspace, FILES), treeOf(t.workspace));

  for (
    const [status, ending, options] of [
      ["error", "raise KeyError", {}],
      ["timeout", "while True: pass", { timeout: 1.5 }],
      ["interrupted", "while True: pass", stoppedAt("worked")],
    ]
  ) {
    await step(`that ends with ${status} leaves the workspace as it was`, async () => {
      const before = await start();
      const run = await t.python(WORK + ending, { atomic: true, ...options });

      assert.deepEqual([run.status, run.files_changed, treeOf(t.workspace)], [status, [], before]);
      assert.match(run.error, /The run was atomic, so its changes to files were undone\.$/);
      assert.equal(t.runtime.runs.get(run.run_id).resumable, false);
    });
  }

  await step("that succeeds lists what its commands changed, keeps no more than that, and can be undone", async () => {
    const before = await start();
    const run = await t.python(WORK, { atomic: true });

    assert.deepEqual(run.files_changed.map(({ path, change }) => `${change} ${path}`), [
      ...["modified a", "modified b", "deleted d/c", "deleted d/e"],
      ...["created moved/c", "created new/tool", "created ref"],
    ]);
    assert.ok(bytesBelow(join(t.home, "runs", run.run_id)) < 50_000);
    await t.runtime.runs.undo(run.run_id);
    assert.deepEqual(treeOf(t.workspace), before);
  });

  await step("ends its background jobs before it is rolled back", async () => {
    const before = await start();
    await t.js('await tools.terminal({ cmd: "while :; do echo x >> a; done &>/dev/null &" }); throw 1', {
      atomic: true,
    });

    assert.deepEqual(treeOf(t.workspace), before);
  });

  if (HAS_PYTHON) {
    await step("is rolled back on the native engine", async () => {
      const before = await start();
      const run = await t.python('open("a", "w").write("native")\nraise KeyError', { atomic: true, engine: "native" });

      assert.deepEqual([run.status, treeOf(t.workspace)], ["error", before]);
    });
  }

  await step("is rolled back if the file process is killed", async () => {
    const before = await start();
    const onOutput = async () => Deno.kill(await helperOf(Deno.pid, "files", t.workspace), "SIGKILL");
    const run = await t.python(`${WORK}while True: open("a", "a").write("x")`, { atomic: true, onOutput });

    assert.match(run.error, /^The process of the file tools was killed by SIGKILL\n.*undone\.$/);
    assert.deepEqual(treeOf(t.workspace), before);
  });
});

Deno.test("an atomic run refuses what it could not roll back", async () => {
  await using t = await testRuntime({ files: FILES, config: { journal: { max_size_mb: 1 } } });
  const before = treeOf(t.workspace);

  for (const code of ['tools.terminal(cmd="echo x > a")', 'open("untouched", "w")']) {
    assert.match((await t.python(code, { atomic: true })).error, /atomic.*journal\.max_size_mb/);
  }
  assert.deepEqual(treeOf(t.workspace), before);
});

Deno.test("an atomic run keeps its changes while it awaits approval, and loses them if it is denied", async () => {
  await using s = await testServer({ files: FILES });
  const before = treeOf(s.workspace);
  const { run_id, status } = await s.python('open("a", "w").write("new")\ntools.terminal(cmd="rm -r d")', {
    atomic: true,
  });

  assert.deepEqual([status, await Deno.readTextFile(join(s.workspace, "a"))], ["awaiting_approval", "new"]);
  await s.post(`/v1/approvals/${(await s.approvals())[0].id}`, { decision: "deny" });
  await eventually(async () => (await s.get(`/v1/runs/${run_id}`)).body.status === "error", "the run has ended");
  assert.deepEqual(treeOf(s.workspace), before);
});

Deno.test("an atomic run whose host is killed", async ({ step }) => {
  await using cli = await testCli();

  async function started() {
    await refill(cli.workspace, { ...FILES, "job.py": `${WORK}while True: pass` });
    const before = treeOf(cli.workspace);
    const host = cli.start(["run", "--atomic", "job.py"]);

    await host.sees("worked");
    return { before, host, files: await helperOf(host.pid, "files", cli.workspace) };
  }

  await step("is rolled back by its file process", async () => {
    const { before, host, files } = await started();
    host.kill("SIGKILL");

    await eventually(async () => !await isRunning(files), "the file process has ended");
    assert.deepEqual(treeOf(cli.workspace), before);
  });

  await step("or by the next command, which spares what has been changed since", async () => {
    const { before, host, files } = await started();
    for (const pid of [files, host.pid]) Deno.kill(pid, "SIGSTOP");
    for (const pid of [files, host.pid]) Deno.kill(pid, "SIGKILL");
    await host.ended();

    // The margin within which a change is still taken for the run's.
    await new Promise((resolve) => setTimeout(resolve, 600));
    await Deno.writeTextFile(join(cli.workspace, "b"), "the user's");
    const { stderr } = await cli.run(["runs", "list"]);

    assert.match(stderr, /was killed\..*undone, except for: b \(it has changed since the run\)/);
    assert.deepEqual(treeOf(cli.workspace), { ...before, b: before.b.replace("beta", "the user's") });
    assert.equal((await cli.run(["runs", "list"])).stderr, "");
  });
});
