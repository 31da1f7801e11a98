import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { RunLog } from "../../../runtime/journal/run_log.ts";
import { Store } from "../../../runtime/journal/store/store.ts";
import { MIGRATIONS } from "../../../tools/setup/migrations.ts";
import { eventually } from "../../support/processes.ts";
import { scratchFolder, SHARED_CACHE, testRuntime } from "../../support/runtime.ts";
import { lockStore } from "../../support/store.ts";
import { echo, simpleTool } from "../../support/tools.ts";

const REFUSE_RUNS = "CREATE TRIGGER refuse BEFORE INSERT ON runs BEGIN SELECT raise(FAIL, 'no room'); END";

/** Each run's status and the kinds of its entries, as another process would find them. */
function stored(home) {
  using store = new DatabaseSync(join(home, "store.db"));
  const select = store.prepare(`
    SELECT status || ': ' || group_concat(entries.kind, ' ' ORDER BY position) AS run
    FROM runs JOIN entries ON run = number GROUP BY number ORDER BY number`);
  return select.all().map(({ run }) => run);
}

function alter(home, sql) {
  using store = new DatabaseSync(join(home, "store.db"));
  store.exec(sql);
}

Deno.test("a direct call with an effect is in the store before it starts, and its result before it returns", async () => {
  await using t = await testRuntime({ tools: [simpleTool("look", () => stored(t.home), ["write"])] });

  assert.deepEqual(await t.call("look"), ["running: request call effect"]);
  assert.match(stored(t.home)[0], /: request call effect result$/);
});

Deno.test("a direct call without effects is stored soon, or when the runtime closes", async () => {
  await using t = await testRuntime({ tools: [echo] });

  await t.call("echo");
  await eventually(() => stored(t.home)[0] === "success: request call result", "the call is stored");

  await assert.rejects(t.call("no_such_tool"));
  await t.runtime.close();
  assert.deepEqual(stored(t.home), ["success: request call result", "error: request call failure"]);
});

Deno.test("a direct call is stored by a program that exits without closing its runtime", async () => {
  await using home = await scratchFolder();
  const options = { home: home.path, workspace: home.path, config: { sandbox: { cache_dir: SHARED_CACHE } } };
  const program = `
    import { createRuntime } from ${JSON.stringify(import.meta.resolve("../../../mod.ts"))};
    await (await createRuntime(${JSON.stringify(options)})).callTool("todo");
    Deno.exit(0);`;

  const { success } = await new Deno.Command(Deno.execPath(), { args: ["eval", program], stderr: "inherit" }).output();

  assert.ok(success);
  assert.match(stored(home.path).join(), /^success: request call .*result$/);
});

Deno.test("a row's script is in the store before its effect, and can be looked up as soon as the row is out", async () => {
  await using t = await testRuntime({ tools: [simpleTool("look", () => stored(t.home), ["write"])] });
  const row = (code) => ({ prompt: "Go", code, language: "javascript", toolsets: ["all"] });

  for await (const { conversations } of t.runtime.trajectories({ rows: [row("await tools.look()")] })) {
    assert.match(conversations[3].value, /"running: request [a-z ]*call effect"/);
  }
  for await (const { conversations } of t.runtime.trajectories({ rows: [row("6 * 7")] })) {
    const [, id] = /"run_id": "(.*?)"/.exec(conversations[3].value);
    assert.deepEqual([t.runtime.runs.get(id).status, t.runtime.runs.get(id).result], ["success", 42]);
  }
});

Deno.test("once the store refuses a call, no more are taken on, and that one is stored when there is room", async () => {
  await using t = await testRuntime({ tools: [echo] });
  alter(t.home, REFUSE_RUNS);

  await t.call("echo");
  t.runtime.runs.list();
  await assert.rejects(t.call("echo"), { code: "failed", message: /journal cannot be written: no room/ });

  alter(t.home, "DROP TRIGGER refuse");
  await eventually(() => stored(t.home).length > 0, "the call is stored");
  assert.deepEqual(await t.call("echo", { n: 1 }), { n: 1 });
  await t.runtime.close();
  assert.deepEqual(stored(t.home), ["success: request call result", "success: request call result"]);
});

Deno.test("a row fails if the store refuses its script's calls", async () => {
  await using t = await testRuntime();
  alter(t.home, REFUSE_RUNS);

  const rows = [{ prompt: "Go", code: "await tools.list_files()", language: "javascript" }];
  const [{ completed, error }] = await Array.fromAsync(t.runtime.trajectories({ rows }));

  assert.equal(completed, false);
  assert.match(error, /journal cannot be written: no room/);
});

Deno.test("direct calls are stored during a loop that lets no timer fire", async () => {
  const blocking = simpleTool("block", () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60));
  await using t = await testRuntime({ tools: [blocking] });

  for (let call = 0; call < 3; call++) await t.call("block");

  assert.deepEqual(stored(t.home), Array(2).fill("success: request call result"));
});

Deno.test("logs that find the store locked wait for it once, and not once each", async () => {
  await using home = await scratchFolder();
  using store = new Store(home.path, { synchronous: "normal" }, MIGRATIONS);
  await using _lock = await lockStore(home.path);

  let waits = 0;
  const counting = { transaction: (work) => (waits++, store.transaction(work)) };
  const logs = ["a", "b", "c"].map((id) => new RunLog(counting, { id, insert() {} }, {}));

  assert.match(RunLog.flushTogether(counting, logs).message, /locked/);
  assert.equal(waits, 1);
});
