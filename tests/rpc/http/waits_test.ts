import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { createRuntime } from "../../../mod.ts";
import { HeldCalls } from "../../../runtime/apps/chat/held_calls.ts";
import { RUN_SIZES } from "../../../runtime/journal/store/schema.ts";
import { Store } from "../../../runtime/journal/store/store.ts";
import { Waits } from "../../../runtime/journal/waits.ts";
import { unlessThrown } from "../../../runtime/lib/errors.ts";
import { MIGRATIONS } from "../../../tools/setup/migrations.ts";
import { answerAll, answerToEnd, PRICE, sendResults } from "../../support/caller_tools.ts";
import { testCli } from "../../support/cli.ts";
import { descendantsOf, eventually } from "../../support/processes.ts";
import { scratchFolder, SHARED_CACHE } from "../../support/runtime.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { query } from "../../support/store.ts";

const tools = [PRICE];
const isHeld = ({ home }, { run_id }) => query(home, "SELECT host FROM runs WHERE id = ?", run_id)[0].host !== null;
const released = (s, run) => eventually(() => !isHeld(s, run), "the run has given up its process");

Deno.test("a run whose idle process is killed goes on waiting", async () => {
  await using s = await testServer();
  const earlier = new Set((await descendantsOf(Deno.pid)).map(({ pid }) => pid));
  const killSandboxes = async () => {
    const isSandbox = ({ pid, command }) => !earlier.has(pid) && command.includes("guest/javascript");
    for (const { pid } of (await descendantsOf(Deno.pid)).filter(isSandbox)) {
      unlessThrown(() => Deno.kill(pid, "SIGKILL"));
    }
  };

  const run = await s.js(
    '[await tools.price({ n: 2 }), (await tools.terminal({ cmd: "rm -rf ./absent" })).exit_code]',
    {
      tools,
    },
  );
  await killSandboxes();
  await released(s, run);

  const { body: asking } = await sendResults(s, run, [{ id: run.tool_calls[0].id, output: 4 }]);
  assert.equal(asking.status, "awaiting_approval");
  await killSandboxes();
  await released(s, run);

  assert.equal((await s.post(`/v1/approvals/${asking.approvals[0].id}`, { decision: "once" })).status, 200);
  assert.deepEqual((await Array.fromAsync(s.events(run.run_id))).at(-1).data.result, [4, 0]);
});

Deno.test("a run that waits for long gives up its process, unless it would lose something", async (t) => {
  await using s = await testServer({ config: { code_execution: { keep_process_seconds: 0 } } });

  await t.step("it is replayed when results come, and repeats nothing", async () => {
    const code = `import random
print(drawn := random.random())
open("log", "a").write("once")
first = _call_tools([("price", {"n": n}) for n in (1, 2)])
[drawn, first, tools.price(n=3), open("log").read()]`;
    const run = await s.python(code, { tools });
    await released(s, run);

    const { body: rest } = await sendResults(s, run, [{ id: run.tool_calls[1].id, output: "b" }]);
    assert.deepEqual([rest.tool_calls, rest.output], [[run.tool_calls[0]], run.output]);
    await released(s, run);

    const ended = await answerToEnd(s, rest);
    assert.deepEqual([ended.result, ended.rounds], [[Number(run.output), [2, "b"], 6, "once"], [[1], [3]]]);
  });

  await t.step("the response to some of the results has the calls that follow from them", async () => {
    const code = "await Promise.all([tools.price({ n: 1 }), tools.price({ n: 2 }).then((n) => tools.price({ n }))])";
    const run = await s.js(code, { tools });
    await released(s, run);

    const { body: rest } = await sendResults(s, run, [{ id: run.tool_calls[1].id, output: 7 }]);
    assert.deepEqual((await answerToEnd(s, rest)).rounds, [[1, 7]]);
  });

  await t.step("no result is lost when it comes just as the run is released", async () => {
    const run = await s.js("let sum = 0; for (let n = 0; n < 25; n++) sum += await tools.price({ n }); sum", { tools });
    const { result, rounds } = await answerToEnd(s, run);
    assert.deepEqual([result, rounds.length], [600, 25]);
  });

  await t.step("a session, a file lock and a timer keep it", async () => {
    const runs = [
      await s.js("await tools.price({ n: 1 })", { tools, session: "kept" }),
      await s.python('import fcntl\nfcntl.flock(file := open("lock", "w"), fcntl.LOCK_EX)\ntools.price(n=1)', {
        tools,
      }),
      await s.js(
        "const timer = setTimeout(() => {}, 60000); await tools.price({ n: 1 }).finally(() => clearTimeout(timer))",
        {
          tools,
        },
      ),
    ];
    await released(s, await s.js("await tools.price({ n: 1 })", { tools }));

    for (const run of runs) assert.deepEqual([isHeld(s, run), (await answerAll(s, run)).result], [true, 2]);
  });
});

Deno.test("a run that nobody answers ends with timeout, whether or not it has a process", async () => {
  await using s = await testServer({
    config: { code_execution: { keep_process_seconds: 0, tool_result_timeout: 0.4 } },
  });

  for (const session of [undefined, "kept"]) {
    const run = await s.js("await tools.price({ n: 1 })", { tools, session });
    const { data: end } = (await Array.fromAsync(s.events(run.run_id))).at(-1);

    assert.deepEqual([end.status, end.error_code], ["timeout", "timeout"]);
    assert.match(end.error, /tool_result_timeout/);
    assert.match((await answerAll(s, run)).error.message, /has ended with timeout/);
  }
});

Deno.test("another server takes the results, and a server that stops leaves its runs waiting", async () => {
  await using s = await testServer();
  await using second = await createRuntime({ home: s.home, config: { sandbox: { cache_dir: SHARED_CACHE } } });
  const other = apiClient((await second.serve({ port: 0 })).url);

  const run = await s.js("[await tools.price({ n: 1 }), await tools.price({ n: 2 })]", { tools });
  const next = await answerAll(other, run);
  assert.deepEqual([next.tool_calls[0].input, (await answerAll(s, run)).error.code], [{ n: 2 }, "conflict"]);

  // A run in a session would be lost, so it gets its answers while the server drains.
  const code = '[await tools.price({ n: 3 }), (await tools.clarify({ question: "Which?" })).user_response]';
  const inSession = await s.js(code, { tools, session: "main" });
  const closing = s.server.close();
  await released(s, run);
  assert.equal((await answerAll(s, next)).error.code, "unavailable");

  const asking = await answerAll(s, inSession);
  assert.equal(asking.status, "awaiting_approval");
  await s.post(`/v1/approvals/${asking.approvals[0].id}`, { answer: "red" });
  await closing;
  assert.deepEqual((await other.settled(inSession.run_id)).result, [6, "red"]);
  assert.deepEqual((await answerAll(other, next)).result, [2, 4]);
});

Deno.test("a server that is killed in mid-call loses no run, and hands out no call twice", async () => {
  await using cli = await testCli();
  let api = await cli.serve();

  const code = `total = 0
for n in range(0, 12, 2):
    total += sum(_call_tools([("price", {"n": n}), ("price", {"n": n + 1})]))
    with open("log", "a") as log: log.write(f"{n} ")
total`;
  let run = await api.python(code, { tools });
  const path = `/v1/runs/${run.run_id}`;
  const made = new Map();
  const recorded = new Set();

  // The server dies while the client works, and then at several moments after it has sent its results.
  for (const killAfterMs of [-1, 0, 2, 5, 100, ...Array(8)]) {
    if (run.status !== "awaiting_tool_results") break;

    for (const { id, input } of run.tool_calls) {
      assert.equal(recorded.has(id), false);
      made.set(id, input.n);
    }
    const sending = killAfterMs === -1 ? undefined : answerAll(api, run).catch(() => {});
    if (killAfterMs !== undefined) {
      await new Promise((resolve) => setTimeout(resolve, Math.max(killAfterMs, 0)));
      api.server.kill("SIGKILL");
      await api.server.finish();
      api = await cli.serve();
    }
    if (await sending) { for (const { id } of run.tool_calls) recorded.add(id); }

    run = (await api.get(`${path}?wait=true`)).body;
    if (killAfterMs === -1) assert.equal(run.status, "awaiting_tool_results");
    if (run.status === "interrupted") run = (await api.post(`${path}/resume`)).body;
  }

  assert.deepEqual([run.error, run.result], [null, 132]);
  assert.deepEqual([...made.values()], Array.from({ length: 12 }, (_, n) => n));
  assert.equal(await Deno.readTextFile(join(cli.workspace, "log")), "0 2 4 6 8 10 ");
});

Deno.test("the approvals and held calls of an earlier release stay open, or answered", async () => {
  await using home = await scratchFolder();
  const config = { synchronous: "normal" };
  new Store(home.path, config, MIGRATIONS.slice(0, MIGRATIONS.indexOf(RUN_SIZES) + 1))[Symbol.dispose]();

  {
    using earlier = new DatabaseSync(join(home.path, "store.db"));
    earlier.exec(`
      INSERT INTO runs (id, kind, owner, title, status, created_at, updated_at)
      VALUES ('r', 'script', 'me', '', 'awaiting_approval', 0, 0);
      INSERT INTO approvals VALUES ('a', 1, 1, '"once"', '{"reason":"first"}'), ('b', 1, 2, NULL, '{"id":"b"}');
      INSERT INTO held_calls VALUES ('k', 'c', 'job', '{"tool":"x"}', NULL, NULL), ('l', 'd', 'job', '{}', '"session"', NULL)`);
  }

  using store = new Store(home.path, config, MIGRATIONS);
  const [waits, held] = [new Waits(store), new HeldCalls(store)];
  assert.deepEqual(waits.promptsOfEveryOwner(), [{ id: "b", owner: "me" }]);
  assert.equal(waits.answerToPrompt(1, 1, { reason: "first" }), "once");
  assert.deepEqual(held.open(), [{ id: "c", owner: "job", tool: "x" }]);
  assert.equal(await held.ask({ key: "l", owner: "job" }, { id: "e" }, new AbortController().signal), "session");
});
