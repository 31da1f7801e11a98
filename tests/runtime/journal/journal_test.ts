import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { createRuntime } from "../../../mod.ts";
import { MIGRATIONS } from "../../../tools/setup/migrations.ts";
import { eventually } from "../../support/processes.ts";
import { scratchFolder, SHARED_CACHE, testRuntime } from "../../support/runtime.ts";
import { testServer } from "../../support/server.ts";
import { hangingTool } from "../../support/tools.ts";

const open = (home, config) => createRuntime({ home, config: { ...config, sandbox: { cache_dir: SHARED_CACHE } } });
const storeIn = (home) => new DatabaseSync(join(home, "store.db"));

Deno.test("the home folder and the store are their owner's alone", async () => {
  await using parent = await scratchFolder();
  const home = join(parent.path, "home");
  await using runtime = await open(home);
  await runtime.callTool("list_files");

  const modes = ["", "store.db", "store.db-wal", "store.db-shm"].map((name) =>
    Deno.statSync(join(home, name)).mode & 0o777
  );
  assert.deepEqual(modes, [0o700, 0o600, 0o600, 0o600]);
});

Deno.test("a store from a newer version, or a damaged one, is refused and left as it is", async () => {
  await using newer = await scratchFolder();
  await (await open(newer.path)).close();
  {
    using store = storeIn(newer.path);
    assert.equal(store.prepare("PRAGMA user_version").get().user_version, MIGRATIONS.length);
    store.exec("PRAGMA user_version = 999");
  }
  await assert.rejects(open(newer.path), { name: "ConfigError", message: /newer version/ });

  await using damaged = await scratchFolder({ "store.db": "not a database ".repeat(100) });
  await assert.rejects(open(damaged.path), { name: "ConfigError", message: /store\.db.*not a database/ });
  assert.equal(await Deno.readTextFile(join(damaged.path, "store.db")), "not a database ".repeat(100));
});

Deno.test("runs past their retention are removed with their entries, unless they await approval", async () => {
  await using s = await testServer({ config: { approval: { require_confirmation: [".*"] } } });
  for (const code of ["'old'", "await tools.list_files()", "'recent'"]) await s.js(code);
  await s.runtime.close();

  using store = storeIn(s.home);
  store.exec(`UPDATE runs SET updated_at = updated_at - iif(title = '''recent''', 1, 3) * 86400000`);

  for (const [retention_days, kept] of [[0, 3], [2, 2]]) {
    await using runtime = await open(s.home, { journal: { retention_days } });
    await runtime.callTool("list_files");
    assert.deepEqual(
      runtime.runs.list().runs.map(({ title }) => title),
      ["'recent'", "await tools.list_files()", "'old'"].slice(0, kept),
    );
  }
  assert.equal(store.prepare("SELECT count(*) AS n FROM entries WHERE run = 1").get().n, 0);
});

Deno.test("another runtime on the same store sees a live run as running, cannot take it, and can cancel it", async () => {
  const hanging = hangingTool();
  await using t = await testRuntime({ tools: [hanging.tool] });
  const running = t.js("console.log('so far'); await tools.hang()");
  await hanging.called;

  await using other = await open(t.home);
  const [{ run_id }] = other.runs.list().runs;
  await eventually(() => other.runs.get(run_id).calls.length > 0, "the call is in the journal");
  assert.deepEqual([other.runs.get(run_id).status, other.runs.get(run_id).output], ["running", "so far\n"]);
  await assert.rejects(other.runs.resume(run_id), /still running/);

  assert.equal((await other.runs.cancel(run_id)).status, "interrupted");
  assert.equal((await running).status, "interrupted");
});
