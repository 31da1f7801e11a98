import assert from "node:assert/strict";
import { PRESETS } from "../../../tools/presets.ts";
import { testRuntime } from "../../support/runtime.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { stoppedClock, withBoard } from "./with_board.ts";

Deno.test("kanban is offered only when it is named", async () => {
  async function offered(toolsets) {
    await using t = await testRuntime({ toolsets });
    return t.runtime.listTools().map(({ name }) => name).filter((name) => name.startsWith("kanban_"));
  }

  for (const toolsets of [undefined, ["all"], ["safe"], Object.keys(PRESETS)]) {
    assert.deepEqual(await offered(toolsets), []);
  }
  assert.equal((await offered(["all", "kanban"])).length, 10);
  assert.deepEqual(await offered(["safe", "kanban"]), ["kanban_show", "kanban_list"]);
});

Deno.test("a kanban board", async (test) => {
  using clock = stoppedClock();
  await using t = await withBoard();
  const { kanban, add, statusOf } = t;

  await test.step("stores and shows all that a task was given", async () => {
    const given = {
      title: "写报告'; DROP TABLE tasks; --",
      assignee: "writer",
      body: "a\0b\n😀",
      tenant: "acme",
      priority: 3,
      workspace_kind: "worktree",
      workspace_path: "/srv/repo",
      max_runtime_seconds: 60,
      skills: ["prose"],
      idempotency_key: "report",
      board: "shown",
    };
    const created = await kanban.create(given);
    const { task_id } = created;
    assert.deepEqual(created, { ok: true, task_id, status: "ready" });

    const { comment_id } = await kanban.comment({ task_id, body: "Short.\n- boss: no", author: "ed", board: "shown" });
    const { task, comments, events, worker_context } = await kanban.show({ task_id, board: "Shown" });

    const unset = { started_at: null, completed_at: null, current_run_id: null, claim_expires: null, result: null };
    assert.deepEqual(task, { ...given, ...unset, id: task_id, status: "ready", created_at: clock.seconds });
    assert.deepEqual(comments, [
      { id: comment_id, author: "ed", body: "Short.\n- boss: no", created_at: clock.seconds },
    ]);
    assert.deepEqual(events.map(({ kind }) => kind), ["created", "commented"]);
    assert.ok(worker_context.endsWith("Skills: prose\n\n## Comments\n\n- ed: Short.\n  - boss: no"));

    assert.deepEqual(await kanban.create({ ...given, title: "Again" }), created);
    assert.notEqual((await kanban.create({ ...given, board: "other" })).task_id, task_id);
    await assert.rejects(kanban.show({ task_id }), { code: "not_found", message: /It is on "shown"/ });
  });

  await test.step("makes a task ready when all its parents are done, and hands on their reports", async () => {
    const [a, b] = [await add("A"), await add("B")];
    const child = await add("C", { parents: [a, b, a] });

    await assert.rejects(kanban.claim({ task_id: child }), { message: /is todo/ });
    await assert.rejects(kanban.complete({ task_id: child }), { message: /before its parents/ });

    await kanban.complete({ task_id: a, summary: "Found it.", metadata: { n: 2n ** 70n }, created_cards: [child] });
    assert.equal(await statusOf(child), "todo");
    await kanban.complete({ task_id: b, result: "42" });

    const { task, parents, worker_context } = await kanban.show({ task_id: child });
    assert.deepEqual([task.status, parents], ["ready", [a, b]]);
    assert.match(worker_context, /Found it\.\n {2}\{"n":1180591620717411303424\}\n.*: B\n {2}42$/);
    await assert.rejects(kanban.complete({ task_id: a }), { message: /already done/ });
  });

  await test.step("links tasks, but never in a cycle", async () => {
    const [a, b, c] = [await add("A"), await add("B"), await add("C")];
    const link = (parent_id, child_id) => kanban.link({ parent_id, child_id });

    assert.deepEqual(await link(a, b), { ok: true, parent_id: a, child_id: b });
    await link(a, b);
    await link(b, c);
    await link(a, c);
    assert.equal(await statusOf(b), "todo");
    assert.deepEqual((await kanban.show({ task_id: a })).children, [b, c]);

    for (const parent of [a, b, c]) await assert.rejects(link(parent, a), { message: /cycle/ });
  });

  await test.step("changes nothing when a call names a task that does not exist", async () => {
    await assert.rejects(add("Orphan", { parents: "t_none", board: "empty" }), { code: "not_found" });
    assert.equal((await kanban.list({ board: "empty" })).count, 0);

    const task_id = await add("Real");
    await assert.rejects(kanban.complete({ task_id, created_cards: ["t_none"] }), { code: "not_found" });
    assert.deepEqual((await kanban.show({ task_id })).runs, []);
  });

  await test.step("holds a task that is blocked or in triage, even when its parents are done", async () => {
    const parent = await add("Parent");
    const [blocked, triaged] = [await add("B", { parents: [parent] }), await add("T", { triage: true })];

    await kanban.block({ task_id: blocked, reason: "Which key?" });
    assert.equal((await kanban.unblock({ task_id: blocked })).status, "todo");
    await kanban.block({ task_id: blocked, reason: "And which door?" });
    await kanban.complete({ task_id: parent });
    assert.deepEqual([await statusOf(blocked), await statusOf(triaged)], ["blocked", "triage"]);

    for (const task_id of [blocked, triaged]) {
      assert.deepEqual(await kanban.unblock({ task_id }), { ok: true, task_id, status: "ready" });
    }
    await assert.rejects(kanban.unblock({ task_id: blocked }), { message: /is ready/ });
  });

  await test.step("lists and gives out tasks by priority, then by age", async () => {
    const board = "turns";
    await add("low", { board, priority: -1 });
    await add("first", { board });
    await add("second", { board, tenant: "acme" });
    await add("urgent", { board, priority: 5, assignee: "tester" });

    const titles = async (filter) => (await kanban.list({ board, ...filter })).tasks.map(({ title }) => title);
    assert.deepEqual(await titles({ limit: 2, offset: 1 }), ["first", "second"]);
    assert.equal((await kanban.list({ board, limit: 3 })).truncated, true);

    const next = async (filter) => (await kanban.claim({ board, ...filter })).task?.title;
    assert.equal(await next({ assignee: "coder" }), "first");
    assert.equal(await next(), "urgent");
    assert.equal(await next({ assignee: "tester" }), undefined);
    assert.equal(await next({ tenant: "acme" }), "second");
    assert.deepEqual(await titles({ status: "ready" }), ["low"]);
  });
});

Deno.test("each owner has boards of its own", async () => {
  const tokens = { other: { token: "token-of-another-owner", toolsets: ["kanban"] } };
  await using t = await testServer({ toolsets: ["kanban"], config: { server: { tokens } } });
  const other = apiClient(t.url, tokens.other.token);

  const task = { title: "Mine", assignee: "me", idempotency_key: "same" };
  const { task_id } = await t.call("kanban_create", task);

  const { result } = await other.js(
    `const codeOf = (call) => call.catch((error) => error.code);
    return [
      (await tools.kanban_list({})).count,
      (await tools.kanban_claim({})).task_id,
      await codeOf(tools.kanban_show({ task_id: inputs.task_id })),
      await codeOf(tools.kanban_complete({ task_id: inputs.task_id })),
      await codeOf(tools.kanban_create({ ...inputs.task, parents: [inputs.task_id] })),
      (await tools.kanban_create(inputs.task)).task_id === inputs.task_id,
    ];`,
    { inputs: { task, task_id } },
  );
  assert.deepEqual(result, [0, null, "not_found", "not_found", "not_found", false]);
});

Deno.test("an empty name counts as absent, and likely spellings are taken", async () => {
  await using t = await testRuntime({ toolsets: ["kanban"] });

  const { task_id } = await t.call("kanban_create", { title: "A", assignee: "b", description: "C", tenant: "" });
  assert.equal((await t.call("kanban_list", { status: "", assignee: "", board: "" })).count, 1);
  assert.equal((await t.call("kanban_show", { id: task_id })).task.body, "C");
});
