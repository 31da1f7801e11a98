import assert from "node:assert/strict";
import { join } from "node:path";
import { childrenOf, eventually, isRunning } from "../../support/processes.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";
import { barrierTool, echo, hangingTool } from "../../support/tools.ts";

/** A runtime whose sandbox processes can be told from those of other tests: their snapshot is in a folder of its own. */
async function poolOf(cache, sandbox, tools) {
  const t = await testRuntime({ tools, config: { sandbox: { cache_dir: cache.path, ...sandbox } } });
  const pids = async () =>
    (await childrenOf(Deno.pid)).filter(({ command }) => command.includes(cache.path) && command.includes("guest/"))
      .map(({ pid }) => pid);
  return Object.assign(t, { pids });
}

Deno.test("Python processes", async (test) => {
  await using cache = await scratchFolder();
  const snapshot = () =>
    join(cache.path, [...Deno.readDirSync(cache.path)].find(({ name }) => name.endsWith(".snapshot")).name);

  await test.step("build their snapshot once, with a notice, however many start at once", async () => {
    await using t = await poolOf(cache, {}, [barrierTool(2).tool]);
    const runs = await Promise.all([1, 2].map((n) => t.python(`tools.meet(n=${n})["n"]`)));

    assert.deepEqual(runs.map(({ result }) => result), [1, 2]);
    assert.deepEqual(t.notices.map(({ level }) => level), ["progress"]);
  });

  await test.step("are reused, replaced if they die idle, and ended with their runtime", async () => {
    await using t = await poolOf(cache, {});
    await t.python("1");
    const [first] = await t.pids();
    for (let run = 0; run < 10; run++) await t.python("1");
    assert.deepEqual([await t.pids(), t.notices], [[first], []]);

    Deno.kill(first, "SIGKILL");
    await eventually(async () => !await isRunning(first), "the process has died");
    assert.equal((await t.python("2")).result, 2);

    await t.runtime.close();
    assert.deepEqual(await t.pids(), []);
  });

  await test.step("serve one run each if reuse is off, with the next one started ahead", async () => {
    await using t = await poolOf(cache, { reuse: false }, [{ ...echo, name: "pids", run: () => t.pids() }]);

    const during =
      (await t.python("import time\nwhile len(found := tools.pids()) < 2: time.sleep(0.02)\nfound")).result;
    await eventually(async () => (await t.pids()).length === 1, "the used process has ended");
    assert.equal(during.length, 2);
    assert.ok(during.includes((await t.pids())[0]));
  });

  await test.step("rebuild a snapshot in which one byte has changed", async () => {
    const bytes = Deno.readFileSync(snapshot());
    bytes[bytes.length >> 1] ^= 1;
    Deno.writeFileSync(snapshot(), bytes);

    await using t = await poolOf(cache, {});
    assert.equal((await t.python("6 * 7")).result, 42);
    assert.deepEqual(t.notices.map(({ level }) => level), ["warning", "progress"]);
  });
});

Deno.test("many runs at once each get their own answer", async () => {
  await using t = await testRuntime({ tools: [echo], config: { sandbox: { pool_size: 2 } } });
  const numbers = Array.from({ length: 100 }, (_, n) => n);

  const runs = await Promise.all(
    numbers.map((n) => t.js("console.log((await tools.echo(inputs)).n)", { inputs: { n } })),
  );
  assert.deepEqual(runs.map(({ output }) => output), numbers.map((n) => `${n}\n`));
});

Deno.test("the queue is bounded, a waiting run can leave it, and waiting uses none of a run's time", async () => {
  const hanging = hangingTool();
  await using t = await testRuntime({ tools: [hanging.tool], config: { sandbox: { pool_size: 1, max_queue: 2 } } });

  const blocker = t.js("await tools.hang()", { timeout: 2 });
  await hanging.called;
  const leaving = new AbortController();
  const waiting = [t.js("1", { signal: leaving.signal }), t.js("2", { timeout: 1 })];

  const refused = await t.js("3");
  assert.equal(refused.error_code, "limit_exceeded");
  assert.match(refused.error, /sandbox\.max_queue/);

  leaving.abort();
  const statuses = (await Promise.all([blocker, ...waiting])).map(({ status }) => status);
  assert.deepEqual(statuses, ["timeout", "interrupted", "success"]);
});

Deno.test("closing a runtime interrupts its runs, waiting or running", async () => {
  const hanging = hangingTool();
  await using t = await testRuntime({ tools: [hanging.tool], config: { sandbox: { pool_size: 1 } } });

  const runs = [t.js("await tools.hang()"), t.js("1")];
  await hanging.called;
  await t.runtime.close();

  assert.deepEqual((await Promise.all(runs)).map(({ status }) => status), ["interrupted", "interrupted"]);
  await assert.rejects(t.js("1"), /runtime is closed/);
});

Deno.test("a cache folder that cannot be made is named in the result", async () => {
  await using folder = await scratchFolder({ file: "" });
  await using t = await testRuntime({ config: { sandbox: { cache_dir: join(folder.path, "file", "cache") } } });

  assert.match((await t.python("1")).error, /file\/cache.*sandbox\.cache_dir/);
});
