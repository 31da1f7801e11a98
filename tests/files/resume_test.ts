import assert from "node:assert/strict";
import { join } from "node:path";
import { refill } from "../differential/refill.ts";
import { testCli } from "../support/cli.ts";
import { eventually, isRunning } from "../support/processes.ts";
import { testRuntime } from "../support/runtime.ts";
import { testServer } from "../support/server.ts";
import { suite } from "../support/suite.ts";
import { simpleTool } from "../support/tools.ts";
import { HAS_PYTHON, helperOf, native, query, treeOf } from "./support.ts";

/** A runtime whose tools `pause` and `send` interrupt the run the first time that `stop` is true. Only `send` has an effect. */
async function stoppable(options) {
  const sent = [];
  let stop;

  function act({ n, stop: isStopping }, { signal }) {
    if (n !== undefined) sent.push(n);
    if (!isStopping || stop.signal.aborted) return { n };

    stop.abort();
    signal.throwIfAborted();
    return new Promise((_resolve, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  }

  const t = await testRuntime({ ...options, tools: [simpleTool("pause", act), simpleTool("send", act, ["write"])] });
  async function interrupted(code, language) {
    stop = new AbortController();
    const run = await t.python(code, { language, signal: stop.signal });

    assert.equal(run.status, "interrupted", run.error);
    return run.run_id;
  }
  return { ...t, sent, interrupted, runs: t.runtime.runs };
}

let t;
const test = suite("stopped runs", async () => t = await stoppable());

async function startWith(files = {}) {
  await refill(t.workspace, files);
  t.sent.length = 0;
}

test("a run that read more than the journal keeps", async ({ step }) => {
  const large = Uint8Array.from({ length: 9_000_000 }, (_, at) => at % 251);
  await startWith({ large });
  const sum = 'import zlib\nfile = open("large", "r+b")\nfirst = zlib.crc32(file.read())\n';

  await step("resumes by reading it again, even where it has since overwritten it", async () => {
    const id = await t.interrupted(`${sum}file.seek(8_000_001), file.write(b"new" * 5000), file.seek(0)
second = zlib.crc32(file.read())
file.seek(7_000_000), file.write(b"newer" * 400_000), file.truncate(8_500_000)
tools.pause(stop=True)
file.seek(0)
len({first, second, zlib.crc32(file.read())})`);

    assert.deepEqual((await t.runs.resume(id)).result, 3);
  });

  await step("stops with the reason if another program has changed it", async () => {
    const id = await t.interrupted(`${sum}tools.pause(stop=True)\nopen("after", "w")`);
    await Deno.writeFile(join(t.workspace, "large"), large.with(8_000_000, 255));

    assert.match((await t.runs.resume(id)).error, /cannot go on: \S+large has changed since the run read it/);
    assert.deepEqual(Object.keys(treeOf(t.workspace)), ["large"]);
  });
});

test("a resumed run does not write to a file that has taken its own file's place", async () => {
  await startWith();
  const id = await t.interrupted('log = open("log", "w")\nlog.write("one")\ntools.pause(stop=True)\nlog.write("two")');
  await t.call("write_file", { path: "log", content: "another" });

  assert.match((await t.runs.resume(id)).error, /it had \S+log open, which has since been moved, removed or replaced/);
  assert.equal(await Deno.readTextFile(join(t.workspace, "log")), "another");
});

for (const mode of ["DELETE", "WAL"]) {
  const job = (commitsEach) =>
    `import sqlite3
db = sqlite3.connect("a.db")
db.execute("PRAGMA journal_mode = ${mode}")
db.execute("CREATE TABLE t (n)")
with db:
    for n in range(6):
        db.execute("INSERT INTO t VALUES (?)", (tools.TOOL(n=n, stop=n == 3)["n"],))
        ${commitsEach ? "db.commit()" : "pass"}`;
  const ALL = [[0], [1], [2], [3], [4], [5]];

  test(`a run that stopped with a database open in ${mode} mode`, async ({ step }) => {
    await startWith();
    const database = join(t.workspace, "a.db");
    const clear = () => t.call("terminal", { cmd: "for f in a.db*; do unlink $f; done" });

    await step("goes on in the middle of its transaction", async () => {
      assert.equal((await t.runs.resume(await t.interrupted(job(false).replace("TOOL", "pause")))).error, null);
      assert.deepEqual(await query(database, "SELECT n FROM t"), ALL);
    });

    await step("does not, once another program has written to it", async () => {
      await clear();
      const id = await t.interrupted(job(false).replace("TOOL", "pause"));
      await native(
        'import sqlite3\nwith sqlite3.connect("a.db") as db: db.execute("INSERT INTO t VALUES (9)")',
        t.workspace,
      );

      assert.match((await t.runs.resume(id)).error, /stopped while it held a lock, and \S+ has changed since/);
      assert.deepEqual(await query(database, "SELECT n FROM t"), [[9]]);
    });

    for (const commitsEach of [true, false]) {
      await step(`can be retried after an unknown outcome, with ${commitsEach ? "many commits" : "one"}`, async () => {
        await clear();
        t.sent.length = 0;
        const id = await t.interrupted(job(commitsEach).replace("TOOL", "send"));

        assert.equal((await t.runs.resume(id)).error_code, "outcome_unknown");
        assert.equal((await t.runs.resume(id, { retry: true })).error, null);
        assert.deepEqual([await query(database, "SELECT n FROM t"), t.sent], [ALL, [0, 1, 2, 3, 3, 4, 5]]);
      });
    }
  }, { ignore: !HAS_PYTHON });
}

test("a thread pool can be retried after an unknown outcome, and repeats only that call", async () => {
  await startWith();
  const id = await t.interrupted(`from concurrent.futures import ThreadPoolExecutor
def work(n):
    first = tools.send(n=n, stop=n == 2)["n"]
    with open("log", "a") as log: print(first, file=log)
    return first + tools.send(n=100 + n)["n"]
with ThreadPoolExecutor(1) as pool: futures = [pool.submit(work, n) for n in range(6)]
[future.result() for future in futures]`);

  assert.equal((await t.runs.resume(id)).error_code, "outcome_unknown");
  const run = await t.runs.resume(id, { retry: true });

  assert.deepEqual(run.result, [100, 102, 104, 106, 108, 110]);
  assert.deepEqual(t.sent.toSorted((a, b) => a - b), [0, 1, 2, 2, 3, 4, 5, 100, 101, 102, 103, 104, 105]);
  assert.equal(await Deno.readTextFile(join(t.workspace, "log")), "0\n1\n2\n3\n4\n5\n");
  assert.deepEqual((await t.runs.replay(id)).result, run.result);
});

test("a retry takes back what JavaScript wrote after it learnt of an unknown outcome", async () => {
  await startWith();
  const code = `const log = (line) => require("fs").appendFileSync("log", line);
log("before,");
await tools.send({ n: 1, stop: true }).finally(() => log("after"))`;
  const id = await t.interrupted(code, "javascript");

  assert.equal((await t.runs.resume(id)).error_code, "outcome_unknown");
  assert.equal((await t.runs.resume(id, { retry: true })).error, null);
  assert.equal(await Deno.readTextFile(join(t.workspace, "log")), "before,after");
});

Deno.test("runs that await approval", async ({ step }) => {
  await using s = await testServer();

  await step("a run that holds a lock keeps it while it awaits approval", async () => {
    await refill(s.workspace, { "scratch/a": "" });
    const take = (flags) => `import fcntl\nfile = open("lock", "w")\nfcntl.flock(file, ${flags})\n`;
    const { run_id, status } = await s.python(`${take("fcntl.LOCK_EX")}tools.terminal(cmd="rm -r scratch")`);

    assert.equal(status, "awaiting_approval");
    assert.match((await s.python(take("fcntl.LOCK_EX | fcntl.LOCK_NB"))).error, /BlockingIOError/);
    await s.post(`/v1/approvals/${(await s.approvals())[0].id}`, { decision: "once" });
    await eventually(async () => (await s.get(`/v1/runs/${run_id}`)).body.status === "success", "the run has ended");
  });

  await step("a run that stops to ask about a file goes on from that operation", async () => {
    await refill(s.workspace, { "tree/a": "" });
    const { run_id, approvals } = await s.python(
      'import shutil\nopen("log", "a").write("once")\nshutil.rmtree("tree")',
    );
    await s.post(`/v1/approvals/${approvals[0].id}`, { decision: "once" });

    assert.equal((await s.settled(run_id)).status, "success");
    assert.deepEqual(Object.values(treeOf(s.workspace)).map((entry) => entry.slice(4)), ["once"]);
  });
});

for (const victim of ["sandbox", "files", "host"]) {
  Deno.test(`a run is resumed after its ${victim} process is killed, and repeats no write`, async () => {
    await using cli = await testCli({
      files: {
        "job.py": `import os, time
with open("log", "a") as log: print("before", time.time(), file=log)
print("waiting")
while not os.path.exists("go"): time.sleep(0.05)
with open("log", "a") as log: print("after", file=log)`,
      },
    });
    const host = cli.start(["run", "job.py"]);
    await host.sees("waiting");
    const files = await helperOf(host.pid, "files", cli.workspace);

    Deno.kill(victim === "host" ? host.pid : await helperOf(host.pid, victim), "SIGKILL");
    const { stderr } = await host.ended();
    await eventually(async () => !await isRunning(files), "the file process has ended");
    const [{ run_id }] = JSON.parse((await cli.run(["runs", "list", "--json"])).stdout);

    if (victim !== "host") {
      assert.match(stderr, new RegExp(`killed by SIGKILL\nTo go on: talaria runs resume ${run_id}\n$`));
    }
    const shown = JSON.parse((await cli.run(["runs", "show", run_id, "--json"])).stdout);
    assert.deepEqual([shown.resumable, shown.files_changed], [true, [{ path: "log", change: "created" }]]);

    await Deno.writeTextFile(join(cli.workspace, "go"), "");
    assert.equal((await cli.run(["runs", "resume", run_id])).code, 0);
    assert.match(await Deno.readTextFile(join(cli.workspace, "log")), /^before [\d.]+\nafter\n$/);
  });
}

Deno.test("a write_file that is killed leaves no temporary file for good", async () => {
  await using cli = await testCli();
  const names = () => Array.from(Deno.readDirSync(cli.workspace), ({ name }) => name);
  const host = cli.start(["run", "-", "--language", "javascript"]);
  host.finish('const content = "x".repeat(2e7); while (true) await tools.write_file({ path: "a", content })');

  // It is stopped and started until it is caught with a draft.
  const files = await eventually(() => helperOf(host.pid, "files", cli.workspace), "the file process has started");
  for (let isCaught = false; !isCaught;) {
    Deno.kill(files, "SIGCONT");
    await new Promise((resolve) => setTimeout(resolve, 2));
    Deno.kill(files, "SIGSTOP");
    await new Promise((resolve) => setTimeout(resolve, 2));
    isCaught = names().some((name) => name.endsWith(".tmp") && Deno.statSync(join(cli.workspace, name)).size > 0);
  }
  for (const pid of [host.pid, files]) Deno.kill(pid, "SIGKILL");
  await eventually(async () => !await isRunning(files), "the file process has ended");

  await cli.run(["call", "write_file", '{"path": "a", "content": "done"}']);
  assert.deepEqual(names(), ["a"]);
});
