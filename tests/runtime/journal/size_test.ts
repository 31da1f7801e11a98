import assert from "node:assert/strict";
import { createRuntime } from "../../../mod.ts";
import { Journal } from "../../../runtime/journal/journal.ts";
import { Store } from "../../../runtime/journal/store/store.ts";
import { MIGRATIONS } from "../../../tools/setup/migrations.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { testCli } from "../../support/cli.ts";
import { eventually } from "../../support/processes.ts";
import { SHARED_CACHE, testRuntime } from "../../support/runtime.ts";
import { testServer } from "../../support/server.ts";
import { bytesOnDisk, holdStore, journalBytes, query } from "../../support/store.ts";
import { hangingTool, simpleTool } from "../../support/tools.ts";

/** What a store takes with no run in it, and more. */
const EMPTY_BYTES = MIB / 2;

const fill = simpleTool("fill", ({ mb }) => "x".repeat(mb * MIB));
const script = (title, mb, rest = "") => `// ${title}\nawait tools.fill({ mb: ${mb} }); ${rest}; 0`;
const titles = ({ runs }) => runs.list().runs.map(({ title }) => title.slice(3)).reverse();
const limited = (max_size_mb, more) => ({ config: { journal: { max_size_mb }, ...more }, tools: [fill] });

const holds = (runtime, expected) =>
  eventually(() => titles(runtime).join() === expected.join(), `the runs are ${expected}`);

async function interrupted(t, title, mb) {
  const stop = new AbortController();
  const code = script(title, mb, "console.log('filled'); await new Promise((wake) => setTimeout(wake, 1e5))");
  assert.equal((await t.js(code, { signal: stop.signal, onOutput: () => stop.abort() })).status, "interrupted");
}

Deno.test("past the limit the oldest runs are removed, and the files shrink while another process has them open", async () => {
  await using t = await testRuntime(limited(3.5));
  await using _other = await holdStore(t.home);

  for (const title of "abcdefgh") await t.js(script(title, 1));

  await holds(t.runtime, ["f", "g", "h"]);
  await eventually(() => bytesOnDisk(t.home) < 3 * MIB + EMPTY_BYTES, "the store has shrunk");
  assert.equal(Math.floor(journalBytes(t.home) / MIB), 3);
});

Deno.test("a run that can be resumed is removed only after those that cannot, and the latest run stays", async () => {
  await using t = await testRuntime(limited(3.5));

  await interrupted(t, "a", 1);
  await interrupted(t, "b", 1);
  for (const title of "cd") await t.js(script(title, 1));
  await holds(t.runtime, ["a", "b", "d"]);

  await t.js(script("e", 2));
  await holds(t.runtime, ["b", "e"]);

  await t.js(script("too large", 5));
  await t.call("fill", { mb: 0 });
  await holds(t.runtime, ["too large"]);

  await t.js(script("f", 0));
  await holds(t.runtime, ["f"]);
});

Deno.test("a run that is in progress, awaits approval or needs a rollback is never removed", async () => {
  const hanging = hangingTool();
  const { config } = limited(0.5, { approval: { require_confirmation: ["echo"] } });
  await using s = await testServer({ config, tools: [fill, hanging.tool] });

  const { run_id } = await s.js(script("rollback", 1));
  query(s.home, "UPDATE runs SET needs_rollback = 1, updated_at = 0 WHERE id = ?", run_id);
  await s.js(script("waiting", 1, "await tools.terminal({ cmd: 'echo' })"));
  await s.js(script("running", 1, "await tools.hang()"), { wait: false });
  await hanging.called;
  for (const title of ["old", "new"]) await s.js(script(title, 1));
  await holds(s.runtime, ["rollback", "waiting", "running", "new"]);

  {
    await using expiring = await createRuntime({ home: s.home, config: { sandbox: { cache_dir: SHARED_CACHE } } });
    await expiring.callTool("todo");
  }
  assert.deepEqual(titles(s.runtime), ["rollback", "waiting", "running", "new"]);
});

Deno.test("a board does not count, direct calls do, and 0 sets no limit", async () => {
  await using t = await testRuntime(limited(1));
  await t.js(script("kept", 0.1));
  query(t.home, "INSERT INTO tasks VALUES (1, 't', 'local', 'b', 'todo', 'a', NULL, 0, NULL, ?, 0)", "x".repeat(3e6));
  await t.js(script("also", 0.1));
  await t.runtime.close();
  assert.equal(query(t.home, "SELECT id FROM runs").length, 2);

  for (const [max_size_mb, calls] of [[1, 2], [0, 5]]) {
    await using t = await testRuntime(limited(max_size_mb));
    for (let call = 0; call < 5; call++) await t.call("fill", { mb: 0.4 });
    await t.runtime.close();
    assert.equal(query(t.home, "SELECT id FROM runs").length, calls);
  }
});

Deno.test("the limit holds as soon as a single talaria run has ended", async () => {
  const job = "await tools.read_file({ path: 'large.txt' }); 0";
  await using cli = await testCli({
    config: "journal: {max_size_mb: 2.5}\n",
    files: { "job.js": job, "large.txt": `${"x".repeat(1023)}\n`.repeat(1024) },
  });

  const ids = [];
  for (let run = 0; run < 4; run++) {
    ids.push(JSON.parse((await cli.run(["run", "job.js", "--json"])).stdout).run_id);
    assert.ok(bytesOnDisk(cli.home) < 2 * MIB + EMPTY_BYTES, `${bytesOnDisk(cli.home)} bytes`);
    assert.deepEqual(query(cli.home, "SELECT id FROM runs ORDER BY number").map(({ id }) => id), ids.slice(-2));
  }
});

Deno.test("a row keeps the calls of its scripts, however small the limit", async () => {
  await using t = await testRuntime(limited(0.01));
  const check = "import time\ntime.sleep(0.5)\nTrue";
  const row = { prompt: "Go", code: script("row", 0.1), language: "javascript", toolsets: ["all"] };

  const rows = await Array.fromAsync(t.runtime.trajectories({ rows: [{ ...row, check }, row, row], concurrency: 2 }));

  assert.deepEqual(rows.map(({ script_calls }) => script_calls.length), [1, 1, 1]);
  await eventually(() => titles(t.runtime).length === 1, "the rows' runs are removed");
});

Deno.test("retention gives its space back, once a reader in another process lets it", async () => {
  await using t = await testRuntime({ tools: [fill] });
  await t.js(script("old", 5));
  await t.runtime.close();
  query(t.home, "UPDATE runs SET updated_at = 0");

  await using _other = await holdStore(t.home);
  await using reader = await holdStore(t.home, "BEGIN; SELECT count(*) FROM runs");
  using store = new Store(t.home, { synchronous: "normal" }, MIGRATIONS);
  {
    await using journal = new Journal(store, t.home, { retention_days: 1, max_size_mb: 0 }, () => {});
    await journal.open({ kind: "script", owner: "local", title: "", request: {} }).close("success");

    await eventually(() => journalBytes(t.home) < MIB && store.pragma("freelist_count") === 0, "the run is removed");
    assert.ok(bytesOnDisk(t.home) > 5 * MIB);
    await reader.release();
  }
  assert.ok(bytesOnDisk(t.home) < EMPTY_BYTES, `${bytesOnDisk(t.home)} bytes`);
});
