import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";
import { echo, slow } from "../../support/tools.ts";

let t;
const test = suite(
  "rewinding a sandbox",
  async () => t = await testRuntime({ tools: [echo, slow], config: { sandbox: { reuse: true } } }),
);

const PYTHON_SURVEY = `
import builtins, json, os, sys, threading, time
time.sleep(0.03)
[
    sorted(globals()), sorted(vars(builtins)), sorted(sys.modules), sys.path, sys.getrecursionlimit(), json.dumps([1]),
    dict(os.environ), os.getcwd(), os.umask(0), os.open("/dev/null", os.O_RDONLY), tools.echo(n=1),
    [(folder, sorted(names), os.stat(folder).st_mode) for top in ("/talaria", "/lib/python3.14") for folder, _, names in os.walk(top)],
    threading.active_count(), os.path.getsize("/lib/python314.zip"), print("alive"),
]`;

const PYTHON_MESSES = {
  "globals and builtins": "import builtins\nleft = builtins.left = 1",
  "modules": "import sys, json, sqlite3\njson.dumps = None\nsys.path.clear()\nsys.setrecursionlimit(50)",
  "environment, folder and mask": "import os\nos.environ['LEFT'] = '1'\nos.chdir('/talaria/tmp')\nos.umask(0o777)",
  "scratch files":
    "import os\nos.makedirs('/talaria/tmp/a/b')\nf = open('/talaria/tmp/a/b/c', 'w')\ng = open('left-open', 'w')\nopen('/talaria/top', 'w').write('x')",
  "a damaged standard library": "open('/lib/python314.zip', 'w').close()",
  "a removed folder": "import os\nos.rmdir('/talaria/tmp')\nos.chmod('/talaria', 0)",
  "closed streams": "import os, sys\nsys.stdout.close()\nos.close(2)",
  "unflushed output in a replaced stream": "import io, sys\nsys.stdout = io.StringIO()\nprint('left')",
  "threads":
    "import threading, time\nthreading.Thread(target=lambda: time.sleep(0.01) or print('left'), daemon=True).start()",
  "tasks, timers and calls": `
import asyncio
loop = asyncio.get_running_loop()
loop.call_later(0.01, print, "left")
loop.create_task(_call_tool_async("slow", {"ms": 10}))
await asyncio.sleep(0)`,
};

for (const [what, mess] of Object.entries(PYTHON_MESSES)) {
  test(`Python: the next run sees nothing of ${what}`, async () => {
    const before = await t.python(PYTHON_SURVEY);
    assert.equal((await t.python(mess)).error, null);
    const after = await t.python(PYTHON_SURVEY);

    assert.deepEqual([after.error, after.output], [null, "alive\n"]);
    assert.deepEqual(after.result, before.result);
  });
}

test("Python: after a run has churned the heap, the next allocates exactly as the first did", async () => {
  const survey =
    "kept = [bytes(size * size) for size in range(2, 300)]\n[id(each) for each in kept], any(map(any, kept))";
  const churn = `
import random
random.seed(1)
junk = {}
for _ in range(20_000):
    junk[random.randrange(2000)] = b"\\xff" * random.randrange(2 ** random.randrange(2, 17))`;

  const before = await t.python(survey);
  assert.equal((await t.python(churn)).error, null);
  assert.deepEqual((await t.python(survey)).result, [before.result[0], false]);
});

test("JavaScript: a run that fills the stack and the heap leaves the next unharmed", async () => {
  const filling = "const kept = []; const dive = () => (kept.push(new Uint8Array(999).fill(255)), dive()); dive()";
  assert.match((await t.js(filling)).error, /stack/i);

  const { result } = await t.js("[new Uint8Array(3e6).some(Boolean), (0.1 + 0.2).toFixed(20), /a+/.exec('baab')[0]]");
  assert.deepEqual(result, [false, "0.30000000000000004441", "aa"]);
});

test("one process serves run after run", async () => {
  const pidOf = async () => (await t.python("import sys, js\ndel sys.modules['js']\njs.Deno.pid")).result;

  const first = await pidOf();
  await t.python("1");
  assert.equal(await pidOf(), first);
});

test("Python: a process whose script reached JavaScript is not used again", async () => {
  assert.equal((await t.python("import js\njs.left = 1\njs.left")).result, 1);
  assert.equal((await t.python("import js\nhasattr(js, 'left')")).result, false);
});

test("JavaScript: the next run sees no globals, patches, timers or calls", async () => {
  await t.js(`
globalThis.left = 1;
Array.prototype.map = JSON.stringify = null;
setInterval(() => console.log("left"), 1);
tools.slow({ ms: 10 }).then(() => console.log("left"));
throw new Error("stop");`);

  const after = await t.js("await tools.slow({ ms: 30 }); [typeof left, JSON.stringify([1].map(String))]");
  assert.deepEqual([after.output, after.result], ["", ["undefined", '["1"]']]);
});

test("each run gets other random numbers", async () => {
  const python = "import random, uuid, tempfile\n[random.random(), str(uuid.uuid4()), tempfile.mkdtemp()]";
  const draws = [];

  for (let run = 0; run < 5; run++) {
    draws.push(...(await t.python(python)).result, (await t.js("Math.random()")).result);
  }
  assert.equal(new Set(draws).size, 20);
});

test("hundreds of runs that each use the heap differently all get the right answer", async () => {
  for (let n = 0; n < 200; n++) {
    const { result } = await t.python(`len({str(i): [i] * 9 for i in range(${n * 20})}) + tools.echo(n=${n})["n"]`);
    assert.equal(result, n * 21);
  }
});
