import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { descendantsOf, eventually, isRunning } from "../../support/processes.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";
import { barrierTool, hangingTool } from "../../support/tools.ts";
import { mockBuilder } from "./mock_builder.ts";

const ignore = Deno.build.os !== "linux";
const PID = "import js\njs.Deno.pid";

/** A runtime whose sandbox processes can be told from those of other tests: their cache is a folder of its own. */
async function runtimeWith(cache, sandbox, tools) {
  const t = await testRuntime({ tools, config: { sandbox: { cache_dir: cache.path, ...sandbox } } });
  const processes = async () =>
    (await descendantsOf(Deno.pid)).filter(({ command }) => command.includes(cache.path) && command.includes("guest/"));

  return Object.assign(t, {
    pids: async () => (await processes()).map(({ pid }) => pid),
    template: async () => (await processes()).find(({ parent }) => parent === Deno.pid).pid,
  });
}

Deno.test("Python processes", { ignore }, async (test) => {
  await using cache = await scratchFolder();
  const snapshot = () => join(cache.path, readdirSync(cache.path).find((name) => name.endsWith(".snapshot")));

  await test.step("build their snapshot once, with a notice, however many start at once", async () => {
    await using t = await runtimeWith(cache, {}, [barrierTool(2).tool]);
    const runs = await Promise.all([1, 2].map((n) => t.python(`tools.meet(n=${n})["n"]`)));

    assert.deepEqual(runs.map(({ result }) => result), [1, 2]);
    assert.deepEqual(t.notices.map(({ level }) => level), ["progress"]);
  });

  await test.step("serve one run each, are forked ahead, and leave nothing behind", async () => {
    await using t = await runtimeWith(cache, {});
    await t.python("1");
    const template = await t.template();

    // The template takes one step of its warm-up for each half second that its children have used.
    const childrenTicks = () => Number(Deno.readTextFileSync(`/proc/${template}/stat`).split(" ")[15]);
    for (let step = 0; step < 6; step++) {
      for (const from = childrenTicks(); childrenTicks() < from + 50;) await t.python("sum(range(2**20))");
    }

    const used = new Set();
    for (let run = 0; run < 60; run++) used.add((await t.python(PID)).result);
    assert.deepEqual([used.size, used.has(template), await t.template(), t.notices], [60, false, template, []]);

    const children = () => Deno.readTextFileSync(`/proc/${template}/task/${template}/children`).match(/\d+/g) ?? [];
    const spares = await eventually(() => {
      const found = children().map(Number);
      return found.length === 2 && !found.some((pid) => used.has(pid)) && found;
    }, "only two spare processes are left, and no zombie");
    assert.ok(spares.includes((await t.python(PID)).result));

    await t.runtime.close();
    assert.deepEqual([await t.pids(), readdirSync(join(cache.path, "pipes"))], [[], []]);
  });

  await test.step("are replaced if they die unused", async () => {
    await using t = await runtimeWith(cache, {});
    await t.python("1");
    const template = await t.template();

    await eventually(async () => (await t.pids()).length === 3, "there are two spare processes");
    for (const pid of await t.pids()) if (pid !== template) Deno.kill(pid, "SIGKILL");
    assert.deepEqual([(await t.python("2", { session: "s" })).result, (await t.python("3")).result], [2, 3]);
  });

  await test.step("end with their template, and the run can be resumed from a new one", async () => {
    const hanging = hangingTool();
    await using t = await runtimeWith(cache, {}, [hanging.tool]);
    const running = t.python("tools.hang()");
    await hanging.called;

    const before = await t.pids();
    Deno.kill(await t.template(), "SIGKILL");
    const { error, run_id } = await running;

    assert.equal(error, "The sandbox process was killed by SIGKILL");
    assert.equal((await t.runtime.runs.get(run_id)).resumable, true);
    assert.equal((await t.python("2")).result, 2);
    for (const pid of before) await eventually(async () => !await isRunning(pid), `process ${pid} has ended`);
  });

  await test.step("keep their sessions and files, and go on, if the folder of their pipes is lost", async () => {
    await using t = await runtimeWith(cache, {});
    await t.python("kept = open('two', 'w').write('2')", { session: "s" });
    const READ = "int(open('two').read())";
    const pipes = join(cache.path, "pipes");

    await rename(pipes, `${pipes}.old`);
    for (let run = 0; run < 4; run++) assert.equal((await t.python("2")).result, 2);
    assert.deepEqual((await t.python(`[kept, ${READ}]`, { session: "s" })).result, [1, 2]);

    // A spare process that is starting may add its pipes to the folder.
    for (const path of [pipes, `${pipes}.old`]) await rm(path, { recursive: true, maxRetries: 10 });
    for (let run = 0; run < 4; run++) assert.equal((await t.python(READ)).result, 2);
    assert.deepEqual([(await t.python(`[kept, ${READ}]`, { session: "s" })).result, t.notices], [[1, 2], []]);
  });

  await test.step("are each started anew if forking is off, ahead of need from the third", async () => {
    await using t = await runtimeWith(cache, { fork: false });
    const first = (await t.python(PID)).result;
    await eventually(async () => (await t.pids()).length === 0, "the first process has ended");

    const second = (await t.python(PID)).result;
    await eventually(async () => !await isRunning(second), "the second process has ended");
    const spares = await t.pids();

    assert.notEqual(first, second);
    assert.deepEqual([(await t.python(PID)).result], spares);
  });

  await test.step("rebuild a snapshot in which one byte has changed", async () => {
    await using _builder = await mockBuilder(cache.path);
    const bytes = Deno.readFileSync(snapshot());
    bytes[bytes.length >> 1] ^= 1;
    Deno.writeFileSync(snapshot(), bytes);

    await using t = await runtimeWith(cache, {});
    assert.equal((await t.python("6 * 7")).result, 42);
    assert.deepEqual(t.notices.map(({ level }) => level), ["warning", "progress"]);
  });

  await test.step("try a build again if it fails or is killed, but only twice", async () => {
    const [fails, isKilled] = ["echo Odd >&2; exit 1", "kill -KILL $$"];
    await using _builder = await mockBuilder(cache.path, [fails, fails, fails, isKilled, fails]);
    Deno.removeSync(snapshot());
    await using t = await runtimeWith(cache, { fork: false });

    const failure = "The Python snapshot could not be built: its process exited with status 1\nOdd";
    assert.equal((await t.python("6 * 7")).error, failure);
    assert.equal((await t.python("6 * 7")).result, 42);
    assert.equal(t.notices.at(-1).message, `${failure}\nTrying again.`);
  });

  await test.step("leave their snapshot alone if it is the cache that cannot be written", async () => {
    await rm(join(cache.path, "pipes"), { recursive: true });
    Deno.writeTextFileSync(join(cache.path, "pipes"), "");
    await using t = await runtimeWith(cache, {});

    assert.match((await t.python("1")).error, /^Cannot write to the cache .*sandbox\.cache_dir/);
    assert.deepEqual(t.notices, []);
  });
});

Deno.test("a script lays out its memory alike in every kind of process, as a resume needs", async () => {
  const code = "[id(object()), [id(each) for each in {object() for _ in range(20)}], id(bytes(100_000))]";
  await using workspace = await scratchFolder();
  const layouts = [];

  for (const sandbox of [{}, { fork: false }, { reuse: true }]) {
    await using t = await testRuntime({ workspace: workspace.path, config: { sandbox } });
    for (let run = 0; run < ("fork" in sandbox ? 1 : 12); run++) layouts.push((await t.python(code)).result.join());
  }
  assert.equal(new Set(layouts).size, 1);
});

Deno.test(
  "where a template fails its self-test, runs still get a process each, with a warning",
  { ignore },
  async () => {
    const args = ["run", "-A", join(import.meta.dirname, "without_seccomp.ts")];
    const { stdout, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
    assert.equal(new TextDecoder().decode(stderr), "");

    const { results, warnings } = JSON.parse(new TextDecoder().decode(stdout));
    assert.deepEqual(results, ["undefined", "undefined"]);
    assert.match(warnings.join("\n"), /^Sandboxes cannot be forked here: seccomp failed: .*sandbox\.fork[^\n]*$/);
  },
);

Deno.test("under a low limit on open files, runs wait and idle sessions make room", { ignore }, async () => {
  const program = [Deno.execPath(), "run", "-A", join(import.meta.dirname, "few_descriptors.ts")];
  const args = ["-c", 'ulimit -n 128; exec "$@"', "sh", ...program];
  const { stdout, stderr } = await new Deno.Command("sh", { args }).output();
  assert.equal(new TextDecoder().decode(stderr), "");

  const { runs, sessions, lost, exhausted, isForked, notices } = JSON.parse(new TextDecoder().decode(stdout));
  assert.deepEqual([runs, sessions, isForked], [[null], [null], true]);
  assert.match(lost, /lost, because .*ulimit -n/);
  assert.match(exhausted, /^The sandbox did not start: the limit on open files \(ulimit -n\) is reached\. Raise it/);
  assert.match(notices.join("\n"), /^Runs are waiting for others to end, .*ulimit -n[^\n]*$/);
});

Deno.test("a run takes over the process that a cancelled run was waiting for", { ignore }, async () => {
  await using cache = await scratchFolder();
  await using t = await runtimeWith(cache, { fork: false, pool_size: 1 });
  const cancels = Array.from({ length: 12 }, () => new AbortController());
  const runs = cancels.map(({ signal }) => t.js("for (;;);", { signal }));
  await eventually(async () => (await t.pids()).length > 0, "the first process is starting");

  for (const [at, cancel] of cancels.entries()) {
    cancel.abort();
    assert.equal((await runs[at]).status, "interrupted");
  }
  assert.equal((await t.js("6 * 7")).result, 42);
  assert.ok((await t.pids()).length <= 3);
});

Deno.test("the folder of a host's pipes is removed, whatever signal its reaper gets", { ignore }, async () => {
  await using cache = await scratchFolder();
  const folders = () => readdirSync(join(cache.path, "pipes"));
  const signalReapers = async (signal) => {
    const isReaper = ({ command }) => command.includes(`talaria-reaper ${cache.path}`);
    for (const { pid } of (await descendantsOf(Deno.pid)).filter(isReaper)) Deno.kill(pid, signal);
  };

  for (const [signal, left] of [["SIGTERM", 0], ["SIGKILL", 1]]) {
    await using t = await runtimeWith(cache, {});
    await t.js("1");
    await signalReapers(signal);
    await t.runtime.close();
    assert.equal(folders().length, left);
  }
  const [abandoned] = folders();

  await using first = await runtimeWith(cache, {});
  await using second = await runtimeWith(cache, {});
  await first.js("1");
  await second.js("1");
  assert.deepEqual([folders().length, folders().includes(abandoned)], [2, false]);
});

Deno.test("a cache folder that cannot be made is named in the result", async () => {
  await using folder = await scratchFolder({ file: "" });
  await using t = await testRuntime({ config: { sandbox: { cache_dir: join(folder.path, "file", "cache") } } });

  assert.match((await t.python("1")).error, /file\/cache.*sandbox\.cache_dir/);
});

Deno.test("a cache folder may have a path that is too long for a socket", async () => {
  await using folder = await scratchFolder();
  await using t = await testRuntime({ config: { sandbox: { cache_dir: join(folder.path, "é ,".repeat(50)) } } });

  assert.deepEqual([(await t.js("6 * 7")).result, t.notices], [42, []]);
});
