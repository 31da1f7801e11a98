/** A store that is damaged, read-only or full is called that, with its remedy, wherever it is met. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { createRuntime } from "../../../../mod.ts";
import { Store } from "../../../../runtime/journal/store/store.ts";
import { MIGRATIONS } from "../../../../tools/setup/migrations.ts";
import { isLocked, StoreError } from "../../../../runtime/journal/store/store_error.ts";
import { testCli } from "../../../support/cli.ts";
import { scratchFolder, SHARED_CACHE, testRuntime } from "../../../support/runtime.ts";
import { damagePage, lockStore, makeReadOnly, overwrite, PAGE_BYTES, query } from "../../../support/store.ts";
import { simpleTool } from "../../../support/tools.ts";

const DAMAGED = /store\.db is damaged \(.+\)\. Stop Talaria, and restore that file from a backup, or move it/;
const READ_ONLY = /store\.db is read-only \(.+\)\. Let this user write to that file/;

const open = (home, options) => createRuntime({ home, config: { sandbox: { cache_dir: SHARED_CACHE } }, ...options });
const rootPageOf = (home, name) => query(home, "SELECT rootpage FROM sqlite_schema WHERE name = ?", name)[0].rootpage;

async function cliWithRun(code = "1") {
  const cli = await testCli({ files: { "job.js": code } });
  const { run_id } = JSON.parse((await cli.run(["run", "job.js", "--json"])).stdout);
  return { ...cli, run_id };
}

/** The command must fail with one line, and so with no stack trace. */
async function assertFails(cli, args, message, expected = 1) {
  const { code, stderr } = await cli.run(args);
  assert.match(stderr, message);
  assert.deepEqual([code, stderr.trim().split("\n").length], [expected, 1]);
}

async function storeFinding(cli) {
  const { code, stdout } = await cli.run(["doctor", "--json", "--toolsets", "todo"]);
  const { status, detail } = JSON.parse(stdout).find(({ check }) => check === "store");
  return `${code} ${status}: ${detail}`;
}

Deno.test("a damaged page is named by the command line, doctor, the library and the server", async () => {
  await using cli = await cliWithRun();
  const { run_id } = cli;
  assert.match(await storeFinding(cli), /^0 ok: .*store\.db, 0\.\d MB$/);
  query(cli.home, "UPDATE runs SET owner = 'the main token'");
  damagePage(cli.home, rootPageOf(cli.home, "entries"));

  for (const command of ["show", "resume", "replay"]) await assertFails(cli, ["runs", command, run_id], DAMAGED);
  await assertFails(cli, ["run", "job.js"], DAMAGED);
  assert.match(await storeFinding(cli), new RegExp(`^1 failure: .*${DAMAGED.source}`));

  {
    await using runtime = await open(cli.home, { workspace: cli.workspace });
    assert.throws(() => runtime.runs.get(run_id), { name: "ToolError", code: "failed", message: DAMAGED });
    assert.match((await runtime.execute({ code: "1", language: "javascript" })).error, DAMAGED);
  }

  const api = await cli.serve();
  const answers = [
    await api.get(`/v1/runs/${run_id}`),
    await api.post("/v1/runs", { code: "1" }),
    await api.post("/v1/tools/write_file", { path: "a.txt", content: "a" }),
  ];
  for (const { status, body } of answers) assert.deepEqual([status, DAMAGED.test(body.error.message)], [500, true]);
  assert.equal((await api.get("/healthz")).status, 200);
});

Deno.test("a store that cannot be opened for damage is doctor's finding about the store", async () => {
  await using cli = await cliWithRun();
  overwrite(cli.home, 100, new Uint8Array(200).fill(0xff));

  await assertFails(cli, ["runs", "list"], DAMAGED, 2);
  assert.match(await storeFinding(cli), new RegExp(`^1 failure: .*${DAMAGED.source}`));
});

Deno.test("damage within a long value, which SQLite does not notice, is named too", async () => {
  await using cli = await cliWithRun(`"${"z".repeat(40_000)}".length`);
  const bytes = await Deno.readFile(join(cli.home, "store.db"));
  const page = Array.from({ length: bytes.length / PAGE_BYTES }, (_, index) => index * PAGE_BYTES)
    .find((start) => bytes.subarray(start + 4, start + PAGE_BYTES).every((byte) => byte === 0x7a));
  overwrite(cli.home, page + 512, new Uint8Array(512));

  await assertFails(cli, ["runs", "show", cli.run_id], DAMAGED);
  assert.match(await storeFinding(cli), new RegExp(`^1 failure: .*these runs: ${cli.run_id}\\. Remove each with`));
});

Deno.test("whichever page is damaged, a run reads whole or not at all, and no effect is repeated", async () => {
  let effects = 0;
  const stop = new AbortController();
  const tools = [simpleTool("act", ({ n }) => (effects++, "x".repeat(n)), ["write"])];
  const code = `for (let n = 0; n < 20; n++) await tools.act({ n: n * 300 });
    console.log("acted");
    await new Promise((wake) => setTimeout(wake, 100));`;

  await using t = await testRuntime({ tools });
  const { run_id } = await t.js(code, { signal: stop.signal, onOutput: () => stop.abort() });
  const whole = t.runtime.runs.get(run_id);
  await t.runtime.close();

  const sound = await Deno.readFile(join(t.home, "store.db"));
  const pages = query(t.home, "SELECT pageno FROM dbstat WHERE name LIKE '%runs%' OR name LIKE '%entries%'");
  let refusals = 0;
  const refused = (error) => {
    assert.match(error.message, DAMAGED);
    refusals++;
  };

  for (const [index, { pageno }] of pages.entries()) {
    await using home = await scratchFolder({ "store.db": sound });
    damagePage(home.path, pageno, index % 2 ? 0 : 0xff);

    await using runtime = await open(home.path, { tools, onNotice() {} });
    await Promise.try(() => runtime.runs.get(run_id)).then((run) => assert.deepEqual(run, whole), refused);
    await runtime.runs.resume(run_id).then(({ status }) => assert.equal(status, "success"), refused);
    assert.equal(effects, 20, `page ${pageno}`);
  }
  assert.ok(refusals > pages.length, `${refusals} refusals for ${pages.length} pages`);
});

Deno.test("a read-only store can be read, and says what it is when a write is needed", async () => {
  await using cli = await cliWithRun();
  makeReadOnly(cli.home);

  assert.equal((await cli.run(["runs", "show", cli.run_id])).code, 0);
  await assertFails(cli, ["run", "job.js"], READ_ONLY);
  await assertFails(cli, ["pairing", "new"], READ_ONLY);
  assert.match(await storeFinding(cli), new RegExp(`^1 failure: .*${READ_ONLY.source}`));
});

Deno.test("a full store, a locked one and a refused row are told apart", async () => {
  await using home = await scratchFolder();
  using store = new Store(home.path, { synchronous: "normal" }, MIGRATIONS);
  const set = (name, value) =>
    store.transaction(() => store.sql("INSERT INTO settings VALUES (?, ?)").run(name, value));

  set("a", "");
  assert.throws(() => set("a", "blocked"), (error) => !(error instanceof StoreError) && !isLocked(error));

  store.exec("PRAGMA max_page_count = 1");
  assert.throws(() => set("b", "x".repeat(1e5)), { fault: "full", message: /is on a full disk.*Make room/ });

  await using _lock = await lockStore(home.path);
  assert.throws(() => set("c", ""), { fault: "locked", message: /is locked by another process.*Try again/ });
});
