import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import * as fc from "fast-check";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";
import { echo, fail, simpleTool, slow } from "../../support/tools.ts";

/** A runtime whose `stop` and `risky` tools interrupt the run, the first time only. `risky` has effects. */
async function interruptible(config) {
  const done = [];
  let controller;

  const interruptOnce = (name) => (_args, { signal }) => {
    done.push(name);
    if (controller.signal.aborted) return name;

    controller.abort();
    return new Promise((_resolve, reject) =>
      signal.aborted ? reject(signal.reason) : signal.onabort = () => reject(signal.reason)
    );
  };
  const note = simpleTool("note", ({ n }) => done.push(n), ["write"]);
  const tools = [
    echo,
    fail,
    slow,
    note,
    simpleTool("stop", interruptOnce("stop")),
    simpleTool("risky", interruptOnce("risky"), ["write"]),
  ];
  const t = await testRuntime({ tools, config });

  async function interrupted(code, options) {
    controller = new AbortController();
    const run = await t.runtime.execute({ code, signal: controller.signal, ...options });
    assert.deepEqual([run.status, run.error], ["interrupted", "The run was interrupted."]);
    return run;
  }
  return { ...t, done, interrupted, runs: t.runtime.runs };
}

/** Most tests share one, and so start in the sandbox that the last resume has left. */
let t;
const test = suite("resuming and replaying", async () => t = await interruptible(), {
  beforeEach: () => t.done.length = 0,
});

/** Changes a field of the script that the journal has for a run. */
function editScript(id, field, value) {
  using store = new DatabaseSync(join(t.home, "store.db"));
  store.prepare(`
    UPDATE entries SET data = json_set(data, '$.script.${field}', ${value})
    WHERE kind = 'request' AND run = (SELECT number FROM runs WHERE id = ?)`).run(id);
}

const UNREPEATABLE = {
  python: `
import datetime, os, random, secrets, tempfile, time, uuid
def draw():
    time.sleep(0.002)
    return [random.random(), time.time(), time.perf_counter(), str(datetime.datetime.now()), str(uuid.uuid4()),
            str(uuid.uuid7()), secrets.token_hex(4), os.stat(tempfile.mkdtemp()).st_mtime, list({"a", "b", "c", str(id(object()))})]
began = time.monotonic()
spins = 0
while time.monotonic() - began < 0.1: spins += 1
print(spins, tools.echo(drawn=draw()), tools.note(n=1))
try: tools.fail()
except ToolError as error: print(error.code, error)
tools.stop()
print("end")
time.time()`,
  javascript: `
const draw = () => [Math.random(), Date.now(), new Date().toISOString()];
let spins = 0;
for (const began = Date.now(); Date.now() - began < 50;) spins++;
await new Promise((wake) => setTimeout(wake, 2));
console.log(spins, JSON.stringify(await tools.echo({ drawn: draw() })), await tools.note({ n: 1 }));
await tools.fail().catch((error) => console.log(error.code, error.message));
await tools.stop();
console.log("end");
Date.now() / 1000`,
};

for (const [language, code] of Object.entries(UNREPEATABLE)) {
  test(`${language}: a resumed run sees the same clock and random values, repeats no call and prints nothing twice`, async () => {
    const first = await t.interrupted(code, { language });

    const resumedAt = Date.now();
    let printed = "";
    const resumed = await t.runs.resume(first.run_id, { onOutput: (text) => printed += text });

    assert.deepEqual([resumed.error, resumed.run_id, resumed.output, printed], [
      null,
      first.run_id,
      `${first.output}end\n`,
      "end\n",
    ]);
    assert.deepEqual([t.done, resumed.tool_calls_made], [[1, "stop", "stop"], 4]);
    assert.ok(resumed.result * 1000 >= resumedAt - 1, "past the journal, the clock is the real one");

    const replayed = await t.runs.replay(first.run_id);
    assert.deepEqual([replayed.output, replayed.result, t.done.length], [resumed.output, resumed.result, 3]);
  });
}

test("parallel calls and timers replay in their recorded order", async () => {
  const scripts = {
    javascript: `
const order = [];
await Promise.all(inputs.delays.map(async (ms, n) => {
  await (n % 3 ? tools.slow({ ms }) : new Promise((wake) => setTimeout(wake, ms)));
  order.push(await tools.note({ n }), n);
}));
console.log(order.join());
await tools.stop()`,
    python: `
import asyncio
async def step(n, ms):
    try:
        await asyncio.wait_for(_call_tool_async("slow", {"ms": ms}) if n % 3 else asyncio.sleep(ms / 1000), 0.008)
    except TimeoutError:
        print("late", end=" ")
    print(n, await _call_tool_async("note", {"n": n}))
await asyncio.gather(*(step(n, ms) for n, ms in enumerate(inputs["delays"])))
tools.stop()`,
  };
  await using t = await interruptible({ code_execution: { max_parallel_calls: 3 } });

  const delays = fc.array(fc.nat(12), { minLength: 2, maxLength: 9 });
  const property = fc.asyncProperty(fc.constantFrom("python", "javascript"), delays, async (language, delays) => {
    t.done.length = 0;
    const first = await t.interrupted(scripts[language], { language, inputs: { delays } });
    const resumed = await t.runs.resume(first.run_id);

    assert.deepEqual([resumed.error, resumed.output, t.done.length], [null, first.output, delays.length + 2]);
  });
  await fc.assert(property, { seed: 4, numRuns: 16, endOnFailure: true });
});

test("a sleep that is over is not slept again", async () => {
  const { run_id } = await t.interrupted("await new Promise((wake) => setTimeout(wake, 1500)); await tools.stop()", {
    language: "javascript",
  });

  editScript(run_id, "timeout", 1);
  assert.equal((await t.runs.resume(run_id)).status, "success");
});

test("an effect that was under way raises outcome_unknown, and is repeated only on request", async () => {
  const code = "await tools.note({ n: 1 }); console.log('before'); await tools.risky()";

  const eager = await t.interrupted(code, { language: "javascript" });
  assert.equal((await t.runs.resume(eager.run_id, { retry: true })).result, "risky");
  assert.deepEqual(t.done.splice(0), [1, "risky", "risky"]);

  const wary = await t.interrupted(code, { language: "javascript" });
  const failed = await t.runs.resume(wary.run_id);
  assert.deepEqual([failed.status, failed.error_code, t.done], ["error", "outcome_unknown", [1, "risky"]]);
  await assert.rejects(t.runs.resume(wary.run_id), /only with retry/);
  assert.equal(t.runs.get(wary.run_id).resumable, true);

  const retried = await t.runs.resume(wary.run_id, { retry: true });
  assert.deepEqual([retried.result, retried.output, t.done], ["risky", "before\n", [1, "risky", "risky"]]);
  assert.equal((await t.runs.replay(wary.run_id)).result, "risky");
});

test("a retry does not repeat what a run did after it heard of an outcome_unknown", async () => {
  const { run_id } = await t.interrupted("try { await tools.risky() } finally { await tools.note({ n: 2 }) }", {
    language: "javascript",
  });

  assert.equal((await t.runs.resume(run_id)).error_code, "outcome_unknown");
  assert.equal((await t.runs.resume(run_id, { retry: true })).status, "success");
  assert.deepEqual(t.done, ["risky", 2, "risky"]);
});

test("a script that diverges from its journal is stopped, with what differed, before any new effect", async () => {
  const code = `if (inputs.n) await tools.echo({ n: inputs.n }).catch(() => {});
if (inputs.n) await tools.stop();
if (inputs.n !== 0) await tools.note({ n: "after" })`;

  const cases = [
    [2, /made the call .*"n":2.* where it had made .*"n":1/],
    [0, /ended where it had made the call .*echo/],
  ];
  for (const [n, message] of cases) {
    const { run_id } = await t.interrupted(code, { language: "javascript", inputs: { n: 1 } });
    editScript(run_id, "inputs.n", n);

    const { status, error } = await t.runs.resume(run_id);
    assert.deepEqual([status, t.done.splice(0)], ["error", ["stop"]]);
    assert.match(error, message);
  }
});

test("replay touches nothing, and says where the journal of an unfinished run ends", async () => {
  const code = 'tools.write_file(path="a", content="a")\nprint(tools.terminal(cmd="cat a")["stdout"])\ntools.stop()';
  const { run_id } = await t.interrupted(code);
  await Deno.remove(join(t.workspace, "a"));
  const before = t.runs.get(run_id);

  const replayed = await t.runs.replay(run_id);
  assert.deepEqual([replayed.output, replayed.error], [
    "a\n",
    "The journal ends here: it has no answer to call 3, to stop.",
  ]);
  assert.deepEqual([[...Deno.readDirSync(t.workspace)], t.done, t.runs.get(run_id)], [[], ["stop"], before]);
});

test("output past the cap is not printed twice either", async () => {
  await using t = await interruptible({ code_execution: { max_output_bytes: 100 } });
  let printed = "";
  const onOutput = (text) => printed += text;

  const code = "for (let n = 0; n < 200; n++) { console.log(n); await (n === 150 ? tools.stop() : tools.echo()) }";
  await t.runs.resume((await t.interrupted(code, { language: "javascript", onOutput })).run_id, { onOutput });
  assert.equal(printed, Array.from({ length: 200 }, (_, n) => `${n}\n`).join(""));
});

test("a retry streams what it prints in place of the failure's output, and keeps a sibling call's result", async () => {
  const { run_id } = await t.interrupted(
    `const [, risky] = await Promise.allSettled([tools.slow({ ms: 50 }), tools.risky()]);
console.log(risky.value ?? "giving up on it");
if (risky.reason) throw risky.reason;`,
    { language: "javascript" },
  );
  assert.equal((await t.runs.resume(run_id)).output, "giving up on it\n");

  let printed = "";
  const retried = await t.runs.resume(run_id, { retry: true, onOutput: (text) => printed += text });
  assert.deepEqual([retried.error, retried.output, printed], [null, "risky\n", "risky\n"]);
});

test("a run that gave up on a call and ended replays to the same end", async () => {
  const { run_id } = await t.python(`import asyncio
try: await asyncio.wait_for(_call_tool_async("slow", {"ms": 60_000}), 0.05)
except TimeoutError: print("timed out")`);

  const { error, output } = await t.runs.replay(run_id);
  assert.deepEqual([error, output], [null, "timed out\n"]);
});
