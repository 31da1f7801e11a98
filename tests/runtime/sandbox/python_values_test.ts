import assert from "node:assert/strict";
import { approver } from "../../support/approver.ts";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";
import { barrierTool, echo, slow } from "../../support/tools.ts";

let t;
const test = suite("Python's values, shapes and platform", async () =>
  t = await testRuntime({
    tools: [echo, slow, barrierTool(2).tool],
    approve: approver("once").approve,
    config: { timezone: "Asia/Tokyo", code_execution: { max_output_bytes: 50_000 } },
    homeFiles: { ".env": "SOME_API_KEY=sk-0123456789abcdefghij\n" },
  }));

const ENGINES = ["wasm", "native"];

async function resultOf(code, options) {
  const { error, result } = await t.python(code, { timeout: 20, ...options });
  assert.equal(error, null, code);
  return result;
}

test("a value that is not JSON data is shown in result_repr", async () => {
  const cases = [
    ["{1, 2}", "{1, 2}"],
    ["import datetime\ndatetime.date(2026, 1, 2)", "datetime.date(2026, 1, 2)"],
    ["from decimal import Decimal\n{'sum': Decimal('1.5')}", "{'sum': Decimal('1.5')}"],
    ["import dataclasses\ndataclasses.make_dataclass('P', ['x'])(1)", "P(x=1)"],
    ["float('nan')", "nan"],
    ["a = []; a.append(a); a", "[[...]]"],
    ["class A:\n  def __repr__(self): raise KeyError(1)\nA()", "<A object, whose repr() raised KeyError: 1>"],
    ["None", null],
  ];
  for (const [code, text] of cases) {
    assert.partialDeepStrictEqual(await t.python(code), { error: null, result: null, result_repr: text });
  }
  assert.partialDeepStrictEqual(await t.python("{1}", { engine: "native" }), { result: null, result_repr: "{1}" });
  assert.partialDeepStrictEqual(await t.call("execute_code", { code: "{1}" }), { result_repr: "{1}" });
});

test("result_repr is capped, and is masked in the journal", async () => {
  const { result_repr: long } = await t.python("set(range(50_000))");
  assert.match(long, /^\{0, 1, 2, .*bytes dropped.*, 49999\}$/s);
  assert.ok(long.length <= 50_000);

  const { run_id } = await t.python("{'sk-0123456789' + 'abcdefghij'}");
  assert.equal(t.runtime.runs.get(run_id).result_repr, "{'[secret SOME_API_KEY]'}");
  assert.equal((await t.runtime.runs.replay(run_id)).result_repr, "{'[secret SOME_API_KEY]'}");
});

test("arrays and their scalars become data, unless that would lose their labels or units", async () => {
  const classes = `from array import array
from types import SimpleNamespace
class Scalar:
    def tolist(self): return 7
    def __repr__(self): return type(self).__name__
class Series(Scalar):
    def keys(self): return ["a"]
class Time(Scalar):
    dtype = SimpleNamespace(kind="M")
`;
  const data = "[Scalar(), array('d', [0.5]), {Scalar(): 1}, tools.echo(n=Scalar())]";
  for (const engine of ENGINES) {
    assert.deepEqual(await resultOf(classes + data, { engine }), [7, [0.5], { 7: 1 }, { n: 7 }]);
  }
  assert.equal((await t.python(`${classes}[Series()]`)).result_repr, "[Series]");
  assert.equal((await t.python(`${classes}Time()`)).result_repr, "Time");
  assert.equal((await t.python(`${classes}tools.echo(n=Series())`)).error_code, "invalid_arguments");
});

test("calls that are awaited together overlap, in each usual form", async () => {
  // Neither call of a pair returns until both have been made.
  const forms = [
    "await asyncio.gather(tools.meet(n=0), tools['meet'](n=1))",
    "await asyncio.gather(*[tools.meet(n=n) for n in range(2)])",
    "from asyncio import gather as both\nawait both(*(_call_tool('meet', {'n': n}) for n in range(2)))",
    "calls = [tools.meet(n=n) for n in range(2)]\nawait asyncio.gather(*calls)",
    "calls = []\nfor n in range(2): calls.append(tools.meet(n=n))\nlen(calls)\nawait asyncio.gather(*calls)",
    "async def one(n): return await tools.meet(n=n)\nasync def all(): return await asyncio.gather(one(0), one(1))\nasyncio.run(all())",
    "a = asyncio.create_task(tools.meet(n=0))\nb = await asyncio.wait_for(tools.meet(n=1), 9)\n[await a, b]",
    "async with asyncio.TaskGroup() as g: ts = [g.create_task(tools.meet(n=n)) for n in range(2)]\n[x.result() for x in ts]",
    "sorted([await x for x in asyncio.as_completed([tools.meet(n=n) for n in range(2)])], key=str)",
  ];
  for (const form of forms) assert.deepEqual(await resultOf(`import asyncio\n${form}`), [{ n: 0 }, { n: 1 }]);
  assert.deepEqual(await resultOf(`import asyncio\n${forms[3]}`, { engine: "native" }), [{ n: 0 }, { n: 1 }]);
});

test("a call that has already returned can be awaited too, and failures reach gather", async () => {
  const run = await t.python(`import asyncio
def get(n): return tools.echo(n=n)
seen = [tools.echo(n=3)]
[
    await get(1), await asyncio.gather(*map(get, [2])), seen[0]["n"], await asyncio.gather(*seen),
    [type(each).__name__ for each in await asyncio.gather(tools.missing(), tools.echo(), return_exceptions=True)],
]`);
  assert.deepEqual([run.error, run.tool_calls_made], [null, 5]);
  assert.deepEqual(run.result, [{ n: 1 }, [{ n: 2 }], 3, [{ n: 3 }], ["ToolError", "dict"]]);
});

test("a script that is indented evenly runs, with its own line numbers", async () => {
  assert.equal(await resultOf('\n    if True:\n        text = """a\n    b"""\n\n    text\n  '), "a\nb");
  assert.equal(await resultOf('# note\n\ttext = """a\n\tb\nc"""\n\ttext', { engine: "native" }), "a\n\tb\nc");
  assert.match((await t.python("# note\n  x = 1\n  1 / 0")).error, /line 3, in <module>\n +1 \/ 0/);
  assert.match((await t.python("  x = 1\ny = 2")).error, /line 1\n.*IndentationError: unexpected indent$/s);
});

test("JavaScript that is run as Python is told to set language, and faulty Python is not", async () => {
  const scripts = [
    "const a = 1;\na",
    "// it's a comment\nf()",
    'console.log("hi")',
    'await tools.read_file({ path: "a" })',
    'import fs from "node:fs";',
    "[1].map((n) => n)",
    "for (const n of [1]) {\n  f(n);\n}",
    "return 1;",
  ];
  for (const code of scripts) assert.match((await t.python(code)).error, /set language to "javascript"/, code);

  for (const code of ['js = """\nconst a = () => 1\n"""\nif x', "print(missing)", "return 1"]) {
    assert.doesNotMatch((await t.python(code)).error, /language/);
  }
});

test("a session can contend for one semaphore in several runs", async () => {
  const session = { session: "semaphore" };
  await resultOf(
    `import asyncio
limit = asyncio.Semaphore(1)
async def one(n):
    async with limit: return (await tools.echo(n=n))["n"]
async def both(): return await asyncio.gather(one(1), one(2))`,
    session,
  );
  for (const code of ["await both()", "await both()", "asyncio.run(both())"]) {
    assert.deepEqual(await resultOf(code, session), [1, 2]);
  }
});

test("the collector runs less often as the heap grows, and still frees cycles", async () => {
  const [collections, mostAlive] = await resultOf(`import gc, weakref
starts = []
gc.callbacks.append(lambda phase, info: phase == "start" and starts.append(1))
class Node: pass
alive, most = weakref.WeakSet(), 0
for _ in range(100_000):
    node = Node()
    node.me = node
    alive.add(node)
    most = max(most, len(alive))
starts.clear()
rows = list({"n": [n]} for n in range(300_000))
[len(starts), most]`);
  assert.ok(collections < 40, `${collections} collections`);
  assert.ok(mostAlive < 30_000, `${mostAlive} cycles alive at once`);
});

test("threads that poll let the others run, and a replay switches at the same points", async () => {
  const run = await t.python(
    `import threading, time
from concurrent.futures import ThreadPoolExecutor
state, passes = [], 0
def work():
    while not state: pass
    time.sleep(0.01)
    state.append(tools.slow(ms=10, n=1)["n"])
threading.Thread(target=work).start()
state.append(0)
while len(state) < 2: passes += 1
future = ThreadPoolExecutor().submit(tools.slow, ms=5, n=2)
while not future.done(): passes += 1
go = threading.Event()
threading.Thread(target=lambda: go.wait() and state.append(2)).start()
end = passes + 20_000
while passes < end: passes += 1
go.set()
while len(state) < 3: passes += 1
[state, future.result()["n"], passes]`,
    { timeout: 20 },
  );
  assert.deepEqual([run.error, run.result.slice(0, 2)], [null, [[0, 1, 2], 2]]);
  assert.deepEqual((await t.runtime.runs.replay(run.run_id)).result, run.result);
});

test("so does one that polls in a for loop, in an imported module, or while it is imported", async () => {
  const module = `import itertools, threading
def poll(state):
    while not state: pass
def wait(work):
    state = []
    threading.Thread(target=lambda: state.append(work())).start()
    return next(passes for passes in itertools.count() if state)
at_import = wait(int)`;
  await Deno.writeTextFile(`${t.workspace}/polling.py`, module);

  const run = await t.python(
    `import polling, threading, time
state, go = [], threading.Event()
def later():
    go.wait()
    polling.poll(state)
    state.append(2)
threading.Thread(target=later).start()
for _ in range(60_000): pass
go.set()
time.sleep(0.001)
state.append(1)
for passes in range(10**9):
    if len(state) == 2: break
def by_break(state):
    for _ in range(10**9):
        if state: break
    return state
def by_exception(state):
    for _ in range(10**9):
        try: 1 / (1 - len(state))
        except ZeroDivisionError: break
for poll in (by_break, by_exception, lambda state: [0 for _ in iter(state.__len__, 1)]):
    seen = []
    threading.Timer(0.01, seen.append, [1]).start()
    poll(seen)
[state, passes, polling.at_import, polling.wait(lambda: tools.slow(ms=5))]`,
    { timeout: 20 },
  );
  assert.deepEqual([run.error, run.result[0]], [null, [1, 2]]);
  assert.deepEqual((await t.runtime.runs.replay(run.run_id)).result, run.result);
});

test("keys that would become one are refused", async () => {
  assert.deepEqual(await resultOf('{1: "a", None: "b", "2": {1: 0}}'), { 1: "a", null: "b", 2: { 1: 0 } });
  assert.partialDeepStrictEqual(await t.python('{1: "a", "1": "b"}'), { result_repr: "{1: 'a', '1': 'b'}" });
  assert.match((await t.python('tools.echo(a={True: 1, "true": 2})')).error, /would both become 'true'/);
});

test("the timezone setting gives scripts and commands one local time", async () => {
  const code = `import sqlite3, time
from datetime import datetime
[
    datetime.fromtimestamp(0).hour, time.strftime("%Z %z", time.localtime(0)), time.tzname[0], time.timezone,
    sqlite3.connect(":memory:").execute("SELECT time(0, 'unixepoch', 'localtime')").fetchone()[0],
    tools.terminal(cmd="date +%z")["stdout"],
]`;
  for (const engine of ENGINES) {
    assert.deepEqual(await resultOf(code, { engine }), [9, "JST +0900", "JST", -32400, "09:00:00", "+0900\n"]);
  }

  const { result } = await t.js(`[
    new Date(0).getHours(), new Date(1970, 0, 1, 9).getTime(), new Date(0).toLocaleTimeString("en-GB"),
    new Intl.DateTimeFormat().resolvedOptions().timeZone, new Date(0).toLocaleTimeString("en-GB", { timeZone: "UTC" }),
  ]`);
  assert.deepEqual(result, [9, 0, "09:00:00", "Asia/Tokyo", "00:00:00"]);
});

test("TZ may be a POSIX rule, and the setting an offset", async () => {
  const choices = [{ homeFiles: { ".env": "TZ=IST-5:30\n" } }, { config: { timezone: "+05:30" } }];

  for (const choice of choices) {
    await using own = await testRuntime(choice);
    const runs = await Promise.all([
      own.python(
        'import time\ntime.strftime("%H:%M:%S", time.localtime(0)) + tools.terminal(cmd="date +%z")["stdout"]',
      ),
      own.js('[new Date(0).getMinutes(), new Date(0).toLocaleTimeString("en-GB")]'),
    ]);
    assert.deepEqual(runs.map(({ result }) => result), ["05:30:00+0530\n", [30, "05:30:00"]]);
  }
});
