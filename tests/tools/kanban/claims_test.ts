import assert from "node:assert/strict";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { createRuntime } from "../../../mod.ts";
import { dotenv } from "../../support/stand_in.ts";
import { kanbanOf, OPTIONS, stoppedClock, withBoard } from "./with_board.ts";

Deno.test("kanban claims", async (test) => {
  using clock = stoppedClock();
  await using t = await withBoard();
  const { kanban, elsewhere, add, statusOf } = t;

  await test.step("a scope's own claim supplies task_id and board", async () => {
    await assert.rejects(kanban.complete(), { code: "invalid_arguments", message: /kanban_claim/ });

    const task_id = await add("Mine", { board: "side" });
    const { run_id } = await kanban.claim({ board: "side" });
    assert.equal((await kanban.show()).task.current_run_id, run_id);
    assert.deepEqual(await kanban.complete({ summary: "Done." }), { ok: true, task_id, run_id });
  });

  await test.step("a scope that holds two tasks must say which", async () => {
    const [a, b] = [await add("A"), await add("B")];
    await kanban.claim();
    await kanban.claim();

    await assert.rejects(kanban.complete(), { message: new RegExp(`${a}, ${b}`) });
    await kanban.complete({ task_id: b });
    assert.equal((await kanban.block({ reason: "Stuck." })).task_id, a);
  });

  await test.step("it must say which even when one of the two claims has expired", async () => {
    const [a, b] = [await add("A"), await add("B")];
    await kanban.claim({ lease_seconds: 1 });
    await kanban.claim();
    clock.seconds += 1;

    await assert.rejects(kanban.complete({ summary: "The result of A" }), { message: new RegExp(`${a}, ${b}`) });
    await kanban.complete({ task_id: b });
    await kanban.claim();
    assert.equal((await kanban.complete()).task_id, a);
  });

  await test.step("heartbeats keep a claim; without them it goes to another", async () => {
    const task_id = await add("Slow");
    await kanban.claim({ lease_seconds: 10 });

    clock.seconds += 9;
    assert.deepEqual(await kanban.heartbeat({ note: "Half" }), {
      ok: true,
      task_id,
      claim_expires: clock.seconds + 10,
    });
    clock.seconds += 9;
    assert.equal((await elsewhere.claim()).task_id, null);

    clock.seconds += 1;
    const lost = { code: "denied", message: /has expired/ };
    await assert.rejects(kanban.complete(), lost);
    assert.equal(await statusOf(task_id), "ready");

    const { run_id } = await elsewhere.claim();
    await assert.rejects(kanban.heartbeat(), lost);
    await assert.rejects(kanban.complete({ task_id }), lost);
    await assert.rejects(kanban.block({ reason: "Late." }), lost);
    await elsewhere.complete({ task_id, run_id });

    const { runs, events } = await kanban.show({ task_id });
    assert.deepEqual(runs.map(({ outcome }) => outcome), ["expired", "completed"]);
    assert.equal(events.map(({ kind }) => kind).join(), "created,claimed,heartbeat,expired,claimed,completed");
  });

  await test.step("a new scope needs the run_id of the present claim", async () => {
    const first = await add("First");
    const held = await elsewhere.claim();
    await assert.rejects(kanban.complete({ task_id: first }), { code: "denied", message: /is claimed/ });
    await elsewhere.heartbeat({ task_id: first, run_id: held.run_id });
    await elsewhere.complete({ task_id: first, run_id: held.run_id });

    const task_id = await add("Second");
    const former = await elsewhere.claim();
    clock.seconds += 900;
    await assert.rejects(elsewhere.complete({ task_id }), { code: "denied" });

    const { run_id } = await elsewhere.claim();
    await assert.rejects(elsewhere.complete({ task_id }), { code: "denied", message: /run_id/ });
    await assert.rejects(elsewhere.complete({ task_id, run_id: former.run_id }), { code: "denied" });
    await elsewhere.complete({ task_id, run_id });
  });

  await test.step("no heartbeat carries a claim past max_runtime_seconds", async () => {
    const task_id = await add("Bounded", { max_runtime_seconds: 20 });
    await kanban.claim();

    clock.seconds += 15;
    assert.equal((await kanban.heartbeat()).claim_expires, clock.seconds + 5);
    clock.seconds += 5;
    assert.equal(await statusOf(task_id), "ready");
  });

  await test.step("HERMES_KANBAN_TASK names the task, which its first heartbeat claims", async () => {
    const task_id = await add("Handed over", { board: "night" });
    const variables = dotenv({ HERMES_KANBAN_TASK: task_id, HERMES_KANBAN_BOARD: "night" });
    await Deno.writeTextFile(join(t.home, ".env"), variables[".env"]);

    await using runtime = await createRuntime({ ...OPTIONS, home: t.home, workspace: t.workspace });
    const worker = kanbanOf(runtime);

    await worker.heartbeat();
    assert.equal((await worker.show()).task.status, "running");
    assert.equal((await worker.complete({ summary: "Done." })).task_id, task_id);
  });
});

Deno.test("twenty workers in four processes do each task once, and after its parent", async () => {
  await using t = await withBoard();

  const ids = [];
  for (let index = 0; index < 200; index++) {
    ids.push(await t.add(`Task ${index}`, { priority: index % 7, parents: index < 100 ? [] : [ids[index - 100]] }));
  }

  const args = ["run", "-A", join(import.meta.dirname, "five_workers.ts"), t.home];
  const children = Array.from(
    { length: 4 },
    () => new Deno.Command(Deno.execPath(), { args, stdin: "piped", stdout: "piped" }).spawn(),
  );

  async function hear(child) {
    const reader = child.stdout.getReader();
    await reader.read();
    reader.releaseLock();
  }

  // Each says when it is ready, and again when its five workers all hold a task.
  await Promise.all(children.map(hear));
  const inputs = children.map(({ stdin }) => stdin.getWriter());
  await Promise.all(inputs.map((input) => input.write(new Uint8Array([10]))));
  await Promise.all(children.map(hear));
  assert.equal((await t.kanban.list({ status: "running" })).count, 20);
  await Promise.all(inputs.map((input) => input.close()));

  const reports = await Promise.all(children.map((child) => json(child.stdout)));
  for (const child of children) assert.equal((await child.status).code, 0);
  assert.deepEqual(reports.flat().sort(), ids.toSorted());

  const shown = await Promise.all(ids.map((task_id) => t.kanban.show({ task_id })));
  for (const [index, { task, runs }] of shown.entries()) {
    assert.deepEqual([task.status, runs.length], ["done", 1]);
    assert.ok(index < 100 || runs[0].id > shown[index - 100].runs[0].id);
  }
});

Deno.test("only the holder of a claim completes, blocks or renews its task", async () => {
  await using t = await withBoard();
  const task_id = await t.add("Taken");
  await t.kanban.claim();

  for (
    const [action, args] of [["complete", { summary: "Mine." }], ["block", { reason: "Mine." }], ["heartbeat", {}]]
  ) {
    const run = await t.js(`await tools.kanban_${action}(${JSON.stringify({ task_id, ...args })})`);
    assert.equal(run.error_code, "denied");
    await assert.rejects(t.elsewhere[action]({ task_id, ...args }), { code: "denied", message: /give the run_id/ });
  }
  assert.equal((await t.kanban.complete({ summary: "Done." })).task_id, task_id);
});
