/** What becomes of a store in which version 0.1.0 recorded Python's file operations. `make.ts` wrote it. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { MIB } from "../../../../runtime/lib/limits.ts";
import { testCli } from "../../../support/cli.ts";
import { modelServer } from "../../../support/model_server.ts";
import { eventually } from "../../../support/processes.ts";
import { scratchFolder } from "../../../support/runtime.ts";
import { apiClient } from "../../../support/server.ts";
import { bytesOnDisk, holdStore, journalBytes, query } from "../../../support/store.ts";
import { buttonsIn, telegramWithUsers } from "../../../support/telegram_users.ts";
import { unpack } from "../archive.ts";
import { openHome } from "../open_home.ts";

const REASON = "An earlier version of Talaria recorded this run's file operations, and they can no longer be " +
  "replayed. Nothing was repeated. Start a new run.";

async function earlierHome() {
  const root = await scratchFolder();
  await unpack(await Deno.readTextFile(join(import.meta.dirname, "0.1.0.txt")), root.path);

  const home = join(root.path, "home");
  query(home, "PRAGMA journal_mode = WAL");
  const ids = Object.fromEntries(
    query(home, "SELECT title, id FROM runs").map(({ title, id }) => [title.slice(2), id]),
  );
  return { ...root, home, ids };
}

/** Adds what reading a large file added to the run `read`. */
function enlarge(home, megabytes) {
  query(
    home,
    `WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < ?)
    INSERT INTO entries SELECT 1, 100 + n, 0, 'result', 1, json_quote(printf('%.*c', ${MIB}, 'x')) FROM counted`,
    megabytes,
  );
}

Deno.test("a run with recorded file operations stays readable, and is neither resumed nor replayed", async (t) => {
  await using root = await earlierHome();
  const { ids } = root;
  await using telegram = telegramWithUsers();
  await using model = modelServer([]);
  await using runtime = await openHome(root.path, { model, env: telegram.env, onNotice() {} });
  const api = apiClient((await runtime.serve({ port: 0 })).url);
  const approvalOf = (id) => runtime.runs.get(id).approvals[0].id;

  await t.step("only such runs are marked", () => {
    const marked = Object.keys(ids).filter((title) => runtime.runs.get(ids[title]).not_resumable_reason === REASON);
    assert.deepEqual(marked, ["read", "failed", "interrupted", "waiting"]);
    assert.equal("not_resumable_reason" in runtime.runs.get(ids.mentions), false);
    assert.equal(runtime.runs.get(ids.read).result, "A note\n");
    assert.deepEqual(
      ["interrupted", "waiting", "waiting without files"].map((title) => runtime.runs.get(ids[title]).resumable),
      [false, false, true],
    );
  });

  await t.step("the library refuses", async () => {
    await assert.rejects(runtime.runs.replay(ids.read), { message: REASON });
    await assert.rejects(runtime.runs.resume(ids.interrupted, { retry: true }), { message: REASON });
    await assert.rejects(runtime.runs.resume(ids.waiting), { message: REASON });
  });

  await t.step("the server refuses", async () => {
    const answers = [
      await api.post(`/v1/runs/${ids.waiting}/resume`),
      await api.post(`/v1/approvals/${approvalOf(ids.waiting)}`, { decision: "once" }),
      await api.post(`/v1/approvals/${approvalOf(ids.waiting)}`, { decision: "deny" }),
    ];
    for (const { status, body } of answers) assert.deepEqual([status, body.error.message], [409, REASON]);
  });

  await t.step("Telegram refuses", async () => {
    const user = telegram.user(1);
    user.write(`/pair ${runtime.pairings.newCode()}`);
    const [approve] = buttonsIn(await user.sees(/echo approved/));
    assert.equal(await user.press(approve), REASON);
  });

  await t.step("the command line refuses, and shows why", async () => {
    await using cli = await testCli();
    query(root.home, "VACUUM INTO ?", join(cli.home, "store.db"));

    for (const args of [["resume", ids.waiting, "--yes"], ["replay", ids.read]]) {
      assert.deepEqual(await cli.run(["runs", ...args]), { code: 1, stdout: "", stderr: `error: ${REASON}\n` });
    }
    const { stdout } = await cli.run(["runs", "show", ids.interrupted]);
    assert.ok(stdout.endsWith(`Cannot be resumed or replayed\n  ${REASON}\n`), stdout);
  });

  await t.step("the other runs go on", async () => {
    const id = ids["waiting without files"];
    await api.post(`/v1/approvals/${approvalOf(id)}`, { decision: "once" });

    assert.equal((await api.get(`/v1/runs/${id}?wait=true`)).body.result, "approved\n");
    assert.equal((await runtime.runs.replay(ids.mentions)).result, "said");
  });

  await t.step("it can be cancelled, and no effect was repeated", async () => {
    assert.equal((await api.post(`/v1/runs/${ids.waiting}/cancel`)).body.status, "interrupted");
    assert.deepEqual(await api.approvals(), []);

    for (const log of ["interrupted.log", "waiting.log"]) {
      assert.equal(await Deno.readTextFile(join(root.path, "workspace", log)), "once\n");
    }
  });
});

Deno.test("that version's runs are measured, and its store shrinks while another process has it open", async () => {
  await using root = await earlierHome();
  enlarge(root.home, 20);
  await using _other = await holdStore(root.home);
  await using runtime = await openHome(root.path, { model: {} });
  assert.equal(Math.floor(journalBytes(root.home) / MIB), 20);

  await runtime.runs.delete(root.ids.read);

  assert.ok(bytesOnDisk(root.home) < MIB / 2, `${bytesOnDisk(root.home)} bytes`);
  assert.deepEqual(query(root.home, "PRAGMA auto_vacuum"), [{ auto_vacuum: 2 }]);
  assert.equal(runtime.runs.list().runs.length, 5);
  assert.equal((await runtime.execute({ code: "1", language: "javascript" })).result, 1);
});

Deno.test("the space that that version's retention left unused is given back", async () => {
  await using root = await earlierHome();
  enlarge(root.home, 20);
  query(root.home, "DELETE FROM runs WHERE number = 1");
  assert.ok(bytesOnDisk(root.home) > 20 * MIB);

  await using runtime = await openHome(root.path, { model: {} });
  await runtime.execute({ code: "1", language: "javascript" });
  await eventually(() => bytesOnDisk(root.home) < MIB, "the store has shrunk");
});
