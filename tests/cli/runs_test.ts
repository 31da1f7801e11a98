import assert from "node:assert/strict";
import { join } from "node:path";
import { exists } from "../support/approver.ts";
import { testCli } from "../support/cli.ts";
import { eventually } from "../support/processes.ts";

const JOB = `console.log("first \\x1b[2J");
await tools.terminal({ cmd: "echo hunter2hunter2 >> log" });
await tools.terminal({ cmd: "test -e again || { touch again; sleep 600; }" });
console.log("second");`;

Deno.test("runs list, show, resume and replay a run whose process was killed", async () => {
  await using cli = await testCli({ files: { "job.js": JOB } });
  await Deno.writeTextFile(join(cli.home, ".env"), "API_KEY=hunter2hunter2");

  const running = cli.start(["run", "job.js"]);
  await eventually(() => exists(join(cli.workspace, "again")), "the slow call has begun");
  running.kill("SIGKILL");
  await running.finish();

  const [{ run_id, status }] = JSON.parse((await cli.run(["runs", "list", "--json"])).stdout);
  assert.equal(status, "interrupted");
  assert.match(
    (await cli.run(["runs", "list"])).stdout,
    new RegExp(`\\n${run_id}  \\d{4}-.* interrupted  2 .* console.log\\("first`),
  );

  const shown = (await cli.run(["runs", "show", run_id])).stdout;
  assert.match(
    shown,
    /\+[\d.]+ m?s +terminal \{"cmd":"echo \[secret API_KEY\] >> log"\}\n +→ in [\d.]+ m?s: \{"stdout":""/,
  );
  assert.ok(
    shown.includes("→ interrupted\n\nOutput\n  first \\e[2J\n") && shown.endsWith(`talaria runs resume ${run_id}\n`),
  );

  const wary = await cli.run(["runs", "resume", run_id]);
  assert.deepEqual([wary.code, wary.stdout, /may or may not/.test(wary.stderr)], [1, "", true]);
  assert.deepEqual(await cli.run(["runs", "resume", run_id, "--retry"]), { code: 0, stdout: "second\n", stderr: "" });

  assert.deepEqual(await cli.run(["runs", "replay", run_id]), {
    code: 0,
    stdout: "first \x1b[2J\nsecond\n",
    stderr: "",
  });
  assert.equal(await Deno.readTextFile(join(cli.workspace, "log")), "hunter2hunter2\n");
});

Deno.test("runs resume leaves a waiting run waiting if nobody can answer, and answers it with --yes", async () => {
  await using cli = await testCli({ files: { "scratch/a": "" } });
  const api = await cli.serve();
  const { run_id } = await api.js('await tools.terminal({ cmd: "rm -r scratch" }); "gone"');

  assert.match((await cli.run(["runs", "resume", run_id])).stderr, /awaits approval/);
  assert.equal((await api.approvals()).length, 1);

  assert.equal((await cli.run(["runs", "resume", run_id, "--yes"])).stdout, '"gone"\n');
  assert.deepEqual([await api.approvals(), (await api.settled(run_id)).status], [[], "success"]);
});

Deno.test("mistakes with runs and serve are one clear line", async () => {
  await using cli = await testCli();
  using taken = Deno.listen({ hostname: "127.0.0.1", port: 0 });

  const cases = [
    [["runs", "show", "none"], 1, /No run has the id "none"/],
    [["runs", "list", "--status", "done"], 2, /--status takes one of/],
    [["serve", "--port", "http"], 2, /--port takes a whole number/],
    [["serve", "--port", String(taken.addr.port)], 2, /Cannot listen.*in use/],
  ];
  for (const [args, expected, message] of cases) {
    const { code, stderr } = await cli.run(args);
    assert.deepEqual([code, stderr.trim().split("\n").length], [expected, 1]);
    assert.match(stderr, message);
  }
});
