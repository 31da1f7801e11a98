import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";
import { echo, hangingTool, simpleTool } from "../../support/tools.ts";

const MIB = 1024 * 1024;
const big = simpleTool("big", ({ bytes }) => "x".repeat(bytes));

/** `t` has little memory. `roomy` has the default, and its `hang` is the latest `hanging`. */
let t, roomy, hanging, isLate;

const test = suite("scripts that go wrong", async () => {
  const hang = { ...hangingTool().tool, run: (...args) => hanging.tool.run(...args) };
  const late = simpleTool("late", () => isLate = true);
  const deaf = simpleTool("deaf", () => new Promise(() => {}));

  await using stack = new AsyncDisposableStack();
  t = stack.use(await testRuntime({ tools: [echo], config: { sandbox: { memory_mb: 64 } } }));
  roomy = stack.use(await testRuntime({ tools: [echo, big, hang, late, deaf] }));
  return stack.move();
}, { beforeEach: () => [hanging, isLate] = [hangingTool(), false] });

/** Runs a script that goes wrong, and checks that the run after it does not. */
async function survived(language, code, options) {
  const run = await t.runtime.execute({ language, code, ...options });
  assert.equal((await t.runtime.execute({ language, code: "6 * 7" })).result, 42);
  return run;
}

const ENDLESS = [
  ["python", 'print("started")\nwhile True:\n    pass'],
  ["python", 'import time\nprint("started")\ntime.sleep(60)'],
  ["python", 'import re\nprint("started")\nre.match("(a+)+$", "a" * 60 + "!")'],
  ["javascript", 'console.log("started"); for (;;) {}'],
  ["javascript", 'console.log("started"); await new Promise((wake) => setTimeout(wake, 60_000))'],
];
test("a timeout stops a script that computes or waits", async () => {
  const runs = await Promise.all(ENDLESS.map(([language, code]) => survived(language, code, { timeout: 1 })));

  for (const [at, { status, error_code, error, output }] of runs.entries()) {
    assert.deepEqual([status, error_code, output], ["timeout", "timeout", "started\n"], ENDLESS[at][1]);
    assert.match(error, /time limit of 1 s/);
  }
});

const GREEDY = [
  ["python", 'kept = [bytearray(8 << 20) for _ in range(32)]\nprint("held")'],
  ["python", "kept = []\nwhile True:\n    kept.append([len(kept)])"],
  ["python", "bytearray(2**31 - 1)"],
  ["python", "import js\nkept = [js.Uint8Array.new(8 << 20).fill(1) for _ in range(64)]\nwhile True: pass"],
  [
    "javascript",
    'const kept = [];\nfor (let n = 0; n < 32; n++) kept.push(new Uint8Array(8 << 20).fill(1));\nconsole.log("held")',
  ],
  ["javascript", "const kept = [];\nfor (;;) kept.push({ n: kept.length });"],
];
for (const [language, code] of GREEDY) {
  test(`the memory limit stops ${JSON.stringify(code)}`, async () => {
    const { status, error_code, error, output } = await survived(language, code);

    assert.deepEqual([status, error_code, output], ["error", "limit_exceeded", ""]);
    assert.match(error, /64 MB of memory.*sandbox\.memory_mb/);
  });
}

const timers = (count) => `const set = Array.from({ length: ${count} }, () => setTimeout(() => {}, 60_000))`;
const threads = (count) =>
  `import _thread, threading, time
threading.Thread(target=time.sleep, args=(600,)).start()
for _ in range(${count - 1}): _thread.start_new_thread(time.sleep, (600,))`;

const FIXED_LIMITS = [
  ["timers", "javascript", timers(100_001), /at most 100,000 timers at once\. Wait/],
  ["arguments", "javascript", "Array.of(...Array(70_000).fill(1))", /at most 65,534 arguments\. Use a loop/],
  ["a string", "javascript", "'x'.repeat(2 ** 30)", /at most 2\^30 - 1 characters\. Work/],
  ["a buffer", "javascript", "new Uint8Array(2 ** 32)", /smaller than 2 GiB\. Work/],
  ["a BigInt", "javascript", "2n ** 2_000_000n", /a million bits\. Use Python/],
  ["the stack", "javascript", "function f() { f() }\nf()", /stack is full\. Use a loop/],
  ["the stack", "python", "a = []\nfor _ in range(200_000): a = [a]\nrepr(a)", /stack is full\. Use a loop/],
  ["threads", "python", threads(10_001), /at most 10,000 threads at once\. Use a ThreadPoolExecutor/],
  ["open files", "python", "kept = [open('/dev/null') for _ in range(5000)]", /4,000 files open at once\. Close/],
  ["a length", "python", "'x' * (3 << 30)", /32-bit.*Work in parts/],
];
test("a fixed limit ends a script as limit_exceeded, and names the remedy", async ({ step }) => {
  for (const [name, language, code, message] of FIXED_LIMITS) {
    await step(`${language}: ${name}`, async () => {
      const { status, error_code, error } = await roomy.runtime.execute({ language, code });
      assert.deepEqual([status, error_code], ["error", "limit_exceeded"], error);
      assert.match(error, message);
    });
  }

  await step("but not one that stays within it, or that handles the error", async () => {
    assert.equal((await roomy.js(`${timers(100_000)}\nset.forEach(clearTimeout)\nset.length`)).result, 100_000);

    const sleeps = "import asyncio\nlen(await asyncio.gather(*(asyncio.sleep(0.01) for _ in range(100_001))))";
    assert.equal((await roomy.python(sleeps)).result, 100_001);

    const { error_code, error } = await roomy.python("try: 'x' * (3 << 30)\nexcept OverflowError: 1 / 0");
    assert.deepEqual([error_code, error.split("\n").at(-1)], [null, "ZeroDivisionError: division by zero"]);
  });
});

test("a script may use most of its memory limit, run after run", async () => {
  await using reusing = await testRuntime({ config: { sandbox: { memory_mb: 64, reuse: true } } });
  const code = "import time\nkept = b'x' * (48 << 20)\ntime.sleep(0.1)\nlen(kept)";

  for (const each of [t, reusing, reusing, reusing]) assert.equal((await each.python(code)).result, 48 * MIB);
});

test("data that has passed through a script does not count against its memory", async () => {
  const code = 'sum(len(tools.echo(text="x" * (1 << 20))["text"]) for _ in range(100)) >> 20';
  assert.equal((await t.python(code)).result, 100);
});

test("deep recursion is an error of the script", async () => {
  const cases = [
    ["python", "def f(): f()\nf()", /RecursionError/],
    ["python", "a = []\nfor _ in range(200_000): a = [a]\nrepr(a)", /RecursionError/],
    ["javascript", "function f() { f() }\nf()", /^RangeError: Maximum call stack size exceeded/],
    ["javascript", "eval('['.repeat(100_000))", /RecursionError|stack overflow/],
  ];
  for (const [language, code, expected] of cases) {
    const { status, error, output } = await survived(language, code);
    assert.deepEqual([status, output], ["error", ""]);
    assert.match(error, expected);
  }
});

test("a result that is not JSON data is null, and stderr says why if it looks like data", async () => {
  const cases = [
    ["python", "{'mean': float('nan')}", /^The result is null, because it is not JSON data: Out of range float.*\n$/],
    ["python", "object()", /^$/],
    ["javascript", "({ files: tools.list_files() })", /^The result is null, because .* `await` is missing.*\n$/],
  ];
  for (const [language, code, note] of cases) {
    const { status, result, stderr } = await survived(language, code);
    assert.deepEqual([status, result], ["success", null]);
    assert.match(stderr, note);
  }
});

test("runaway output is cut in the middle, with a notice of how much was dropped", async () => {
  let streamed = 0;
  const code = 'for n in range(200_000):\n    print("row", n)\nprint("END")';
  const { status, output, truncated } = await survived("python", code, { onOutput: (text) => streamed += text.length });

  assert.deepEqual([status, truncated], ["success", true]);
  assert.ok(output.startsWith("row 0\nrow 1\n") && output.endsWith("row 199999\nEND\n"));
  assert.ok(output.length <= MIB);

  const [notice, dropped] = /\n\[output truncated: (\d+) bytes dropped\]\n/.exec(output);
  assert.equal(output.length - notice.length + Number(dropped), streamed);
});

test("endless output ends at the time limit, within the cap", async () => {
  const run = await survived("javascript", "for (;;) console.log('x'.repeat(100_000))", { timeout: 1 });
  assert.deepEqual([run.status, run.truncated, run.output.length <= MIB], ["timeout", true, true]);
});

test("a killed child is a clear failure that keeps its output", async () => {
  const onOutput = (pid) => Deno.kill(Number(pid), "SIGKILL");
  const run = await survived("python", "import js\nprint(js.Deno.pid)\nwhile True: pass", { onOutput });

  assert.deepEqual([run.status, run.error_code], ["error", "failed"]);
  assert.equal(run.error, "The sandbox process was killed by SIGKILL");
  assert.match(run.output, /^\d+\n$/);
});

test("an interpreter that ends itself is a clear failure", async () => {
  for (const code of ["import os\nos._exit(3)", "import os\nos.abort()"]) {
    const { status, error } = await survived("python", code);
    assert.equal(status, "error");
    assert.match(error, /^The interpreter stopped/);
  }
});

test("a child that breaks the protocol is killed", async () => {
  const frames = { "out of turn": [99, 0, 0, 0, 0, 0, 0, 0, 0], "over the limit": [7, 1, 0, 0, 0, 255, 255, 255, 255] };

  for (const [fault, bytes] of Object.entries(frames)) {
    const code = `import js\njs.Deno.stdout.writeSync(js.Uint8Array.of(${bytes}))\nwhile True: pass`;
    assert.match((await survived("python", code)).error, new RegExp(`broke the protocol: .*${fault}`));
  }
});

for (const language of ["python", "javascript"]) {
  const call = (name) => `${language === "python" ? "" : "await "}_call_tool("${name}")`;

  test(`${language}: a timeout cancels the call in flight, and makes no other`, async () => {
    const run = await roomy.runtime.execute({ language, code: `${call("hang")}\n${call("late")}`, timeout: 1 });
    await hanging.cancelled;
    assert.deepEqual([run.status, run.tool_calls_made, isLate], ["timeout", 1, false]);
  });

  test(`${language}: aborting the signal interrupts the run and cancels its call`, async () => {
    const controller = new AbortController();

    const running = roomy.runtime.execute({ language, code: call("hang"), signal: controller.signal });
    await hanging.called;
    controller.abort();

    assert.equal((await running).status, "interrupted");
    await hanging.cancelled;
  });
}

test("a tool that ignores its signal does not hold up the end of the run", async () => {
  assert.equal((await roomy.js("await tools.deaf()", { timeout: 0.2 })).status, "timeout");
});

test("a script of 4 MiB runs, and one byte more is refused", async () => {
  const atLimit = `1 // ${"é".repeat(2 * MIB - 3)} `;
  assert.equal((await t.js(atLimit)).result, 1);

  const { status, error_code, error } = await t.js(`${atLimit} `);
  assert.deepEqual([status, error_code], ["error", "limit_exceeded"]);
  assert.match(error, /4 MiB/);
});

test("JSON may nest 200 deep and no more, in inputs, arguments and results", async () => {
  const nested = (depth) => JSON.parse(`${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`);
  assert.deepEqual((await t.python("_call_tool('echo', inputs)", { inputs: nested(200) })).result, nested(200));

  const tooDeep = [
    t.python("1", { inputs: nested(201) }),
    t.python("tools.echo(a=inputs)\n1", { inputs: nested(200) }),
    t.js("await tools.echo({ a: inputs }); 1", { inputs: nested(200) }),
    t.python("[inputs]", { inputs: nested(200) }),
  ];
  for (const run of await Promise.all(tooDeep)) assert.equal(run.error_code, "limit_exceeded");
});

test("a call or a result over 64 MiB is refused, and the script can go on", async () => {
  const run = await roomy.python(`
for name, args in [("echo", {"s": "x" * (65 << 20)}), ("big", {"bytes": 65 << 20}), ("big", {"bytes": 63 << 20})]:
    try:
        print(len(_call_tool(name, args)) >> 20)
    except ToolError as error:
        print(error.code)`);

  assert.equal(run.output, "limit_exceeded\nlimit_exceeded\n63\n");
});

test("calls past max_tool_calls are refused and not counted", async () => {
  await using own = await testRuntime({ tools: [echo], config: { code_execution: { max_tool_calls: 3 } } });
  const run = await own.js("for (;;) await tools.echo()");

  assert.deepEqual([run.error_code, run.tool_calls_made], ["limit_exceeded", 3]);
  assert.match(run.error, /code_execution\.max_tool_calls/);
});

test("a malformed request is a result that names the field", async () => {
  for (
    const [request, field] of [[{ code: " \n" }, "code"], [{ language: "ruby" }, "language"], [
      { timeout: 0 },
      "timeout",
    ]]
  ) {
    const run = await t.runtime.execute({ code: "1", ...request });
    assert.equal(run.error_code, "invalid_arguments");
    assert.match(run.error, new RegExp(`${field}: `));
  }
});

test("an output listener that throws ends its run, and says why", async () => {
  const onOutput = () => assert.fail("the listener broke");
  assert.match(
    (await survived("javascript", "console.log(1); await tools.echo()", { onOutput })).error,
    /listener broke/,
  );
});
