import assert from "node:assert/strict";
import { dirname } from "node:path";
import { exists } from "../../../support/approver.ts";
import { testCli } from "../../../support/cli.ts";
import { eventually, isRunning } from "../../../support/processes.ts";
import { processRuntime, recordOf } from "./setup.ts";

const ignore = Deno.build.os !== "linux";
const read = (path) => Deno.readTextFileSync(path).trim();
const whichRun = (pids) => Promise.all(pids.map((pid) => isRunning(Number(pid))));

Deno.test("stop asks first, then kills all that is left, wherever it went", { ignore }, async () => {
  await using t = await processRuntime();
  await t.start(
    "tree",
    `(trap '' TERM; env -i setsid sleep 600 >/dev/null 2>&1 & echo $!)
    (setsid sleep 600 >/dev/null 2>&1 179<&- & echo $!)
    (set -m; env -i sleep 600 179<&- & echo $!)
    trap 'echo tidied; exit 5' TERM; echo ready; sleep 600 & wait`,
  );
  const pids = (await t.shows("tree", /^(\d+)\n(\d+)\n(\d+)\nready/)).slice(1);
  assert.deepEqual(await whichRun(pids), [true, true, true]);

  assert.equal((await t.act("stop", "tree")).exit_code, 5);
  assert.deepEqual(await whichRun(pids), [false, false, false]);
  assert.equal((await t.act("logs", "tree", { tail: 1 })).output, "tidied\n");
});

Deno.test("closing the runtime ends a job that outlived its command, and leaves no folder", async () => {
  const t = await processRuntime();
  const started = await t.start("daemon", "sleep 600 & echo $!");
  const { output, exit_code } = await t.act("wait", "daemon");
  const root = dirname(dirname(recordOf(started)));
  const before = await whichRun([output]);

  await t[Symbol.asyncDispose]();
  assert.deepEqual([exit_code, before, await whichRun([output]), await exists(root)], [0, [true], [false], false]);
});

Deno.test("a run has processes of its own, which end with it, and sees the shared ones", async () => {
  await using t = await processRuntime();
  const shared = await t.start("api", "sleep 600");

  const { output } = await t.js(`
    const own = await tools.process({ action: "start", name: "api", cmd: "sleep 600" });
    const found = await tools.process({ action: "poll", name: "api" });
    const { processes } = await tools.process({ action: "list" });
    console.log(JSON.stringify([own.pid, found.pid, processes.map(({ pid }) => pid)]));`);
  const [own, found, listed] = JSON.parse(output);

  assert.deepEqual([found, listed], [own, [shared.pid, own]]);
  await eventually(async () => !await isRunning(own), "the run's process ends");
  assert.deepEqual((await t.act("list")).processes.map(({ pid, status }) => [pid, status]), [[shared.pid, "running"]]);
});

Deno.test("a stale pid is never signalled, and a folder that others can open is refused", async () => {
  await using t = await processRuntime();
  await using stranger = new Deno.Command("sleep", { args: ["600"], detached: true }).spawn();
  const record = recordOf(await t.start("old", "true"));
  await t.act("stop", "old");

  for (const file of ["over", "ended"]) Deno.removeSync(`${record}/${file}`);
  for (const file of ["pid", "keeper"]) Deno.writeTextFileSync(`${record}/${file}`, `${stranger.pid}\n`);
  assert.equal((await t.act("stop", "old")).status, "already_exited");
  assert.equal(await isRunning(stranger.pid), true);

  const root = dirname(dirname(record));
  Deno.chmodSync(root, 0o755);
  await assert.rejects(t.act("list"), { code: "unavailable" });
  Deno.chmodSync(root, 0o700);
});

Deno.test("ended processes go after 30 minutes or to make room, and at most 64 run", async () => {
  await using t = await processRuntime();
  const ended = async (name) => {
    const record = recordOf(await t.start(name, "true"));
    await t.act("stop", name);
    return record;
  };

  Deno.writeTextFileSync(`${await ended("stale")}/ended`, `${Math.floor(Date.now() / 1000) - 1801} 0\n`);
  await assert.rejects(t.act("poll", "stale"), { code: "not_found" });

  // Records of one live keeper stand in for many processes: a record is kept if its name is among the keeper's words.
  await ended("recent");
  const ids = Array.from({ length: 63 }, (_, n) => `proc_${String(n).padStart(12, "0")}`);
  await using keeper = new Deno.Command("sh", { args: ["-c", "read _", ...ids], stdin: "piped" }).spawn();
  const group = dirname(recordOf(await t.act("poll", "recent")));
  for (const id of ids) {
    Deno.mkdirSync(`${group}/${id}`);
    for (const file of ["pid", "keeper"]) Deno.writeTextFileSync(`${group}/${id}/${file}`, `${keeper.pid}\n`);
  }

  await t.start("last", "sleep 600");
  await assert.rejects(t.act("poll", "recent"), { code: "not_found" });
  await assert.rejects(t.start("one more", "true"), { code: "limit_exceeded" });

  await keeper.stdin.close();
  for (const id of ids) Deno.removeSync(`${group}/${id}`, { recursive: true });
});

Deno.test("the next talaria call finds a process that the last one started", async () => {
  await using cli = await testCli();
  const call = async (args) => JSON.parse((await cli.run(["call", "process", JSON.stringify(args)])).stdout);

  const started = await call({ action: "start", name: "api", cmd: "sleep 60" });
  const stopped = await call({ action: "stop", name: "api" });
  Deno.removeSync(dirname(dirname(recordOf(started))), { recursive: true });

  assert.deepEqual(stopped, { session_id: started.session_id, name: "api", status: "killed", exit_code: 143 });
  assert.equal(await isRunning(started.pid), false);
});

Deno.test("a host that is killed takes the whole tree with it", { ignore }, async () => {
  const script = `await tools.process({ action: "start", cmd: "(setsid sleep 60 & echo $! > orphan); sleep 60" });
    await tools.terminal({ cmd: "sleep 60" });`;
  await using cli = await testCli({ files: { "host.js": script } });
  const host = cli.start(["run", "host.js"]);
  const file = `${cli.workspace}/orphan`;
  const orphan = await eventually(async () => await exists(file) && Number(read(file)), "the orphan starts");
  assert.equal(await isRunning(orphan), true);

  host.kill("SIGKILL");
  await host.ended();
  await eventually(async () => !await isRunning(orphan), "the orphan ends");
});

Deno.test("a start gets past a dead host's lock, and a watchdog that was lost", async () => {
  await using t = await processRuntime();
  const first = await t.start("first", "sleep 600");
  const record = recordOf(first);
  const watchdog = read(`${record}/tether`);

  const { stdout } = await t.call("terminal", { cmd: "echo $$; ps -Aww -o pid=,ppid=,args=" });
  const lines = stdout.split("\n").filter((line) => line.endsWith(watchdog)).map((line) => line.trim().split(/\s+/));
  const [sentinel] = lines.find(([, parent]) => lines.some(([pid]) => pid === parent));
  Deno.symlinkSync(`${parseInt(stdout)}.1`, `${dirname(dirname(record))}/lock`);

  Deno.kill(-Number(sentinel), "SIGKILL");
  await eventually(async () => !await exists(record), "the first is ended and dropped");
  assert.equal(await isRunning(first.pid), false);
  assert.equal((await t.start("first", "sleep 600")).status, "running");
});

Deno.test("stop lets a process on a terminal tidy up", async () => {
  await using t = await processRuntime();
  await t.start("tty", "trap 'sleep 0.2; echo tidied; exit 5' TERM; sleep 600 & echo ready; wait", { pty: true });
  await t.shows("tty", /ready/);

  assert.equal((await t.act("stop", "tty")).exit_code, 5);
  assert.equal((await t.act("logs", "tty")).output, "ready\ntidied\n");
});

Deno.test("stop lets a program on a terminal tidy up after its shell has died of the signal", async () => {
  const files = { "saver.sh": "trap 'sleep 0.5; echo saved; exit' TERM; sleep 600 & echo ready; wait" };
  await using t = await processRuntime({ files });
  await t.start("tty", "(bash saver.sh; echo never); echo never", { pty: true });
  await t.shows("tty", /ready/);

  assert.equal((await t.act("stop", "tty")).exit_code, 143);
  assert.equal((await t.act("logs", "tty")).output, "ready\nsaved\n");
});
