import assert from "node:assert/strict";
import { join } from "node:path";
import { defineTool, z } from "../../../../mod.ts";
import { eventually, isRunning } from "../../../support/processes.ts";
import { testRuntime } from "../../../support/runtime.ts";

/** Set it to try another version. */
const PYTHON = Deno.env.get("TALARIA_TEST_PYTHON") ?? "/usr/bin/python3";

const tool = (name, run) => defineTool({ name, description: name, effects: [], input: z.looseObject({}), run });
const echo = tool("echo", (args) => args);

async function nativeRuntime({ settings, tools = [], ...options } = {}) {
  const t = await testRuntime({
    ...options,
    config: { code_execution: { native_python: PYTHON, ...settings } },
    tools: [echo, ...tools],
    approve: () => "once",
  });
  const native = (code, more) => t.python(code, { engine: "native", ...more });

  async function resultOf(code, more) {
    const { result, error } = await native(code, more);
    assert.equal(error, null);
    return result;
  }
  return { ...t, native, resultOf };
}

/** Answers nobody until `count` calls are under way, and then the last one first. */
function barrier(count) {
  const waiting = [];

  return tool("meet", (args) =>
    new Promise((resolve) => {
      waiting.unshift(() => resolve(args));
      if (waiting.length === count) waiting.splice(0).forEach((answer) => answer());
    }));
}

Deno.test("a native script has the script API", async () => {
  await using t = await nativeRuntime({ files: { "a.txt": "one\n", "helper.py": "X = 7", "json.py": "1 / 0" } });

  const inputs = { big: 10n ** 5000n, text: "é\0😀\ud800" };
  const code = `
import asyncio, helper, json, os, sys
from hermes_tools import read_file

try:
    tools.read_file(path="missing")
except ToolError as error:
    failure = [error.code, error.tool]

{
    "platform": sys.platform != "emscripten",
    "cwd": os.getcwd(),
    "echo": _call_tool("echo", inputs),
    "many": _call_tools([("echo", {"n": 1}), ("echo", {"n": 2})]),
    "async": await asyncio.gather(_call_tool_async("echo", {"n": 3}), _call_tool_async("echo", {"n": 4})),
    "failure": failure,
    "hermes": [read_file("a.txt")["content"].strip(), read_file("missing")["code"]],
    "imports": [helper.X, json.dumps(1)],
}`;

  const run = await t.native(code, { inputs });
  assert.deepEqual([run.error, run.stderr, run.tool_calls_made], [null, "", 8]);
  assert.deepEqual(run.result, {
    platform: true,
    cwd: t.workspace,
    echo: inputs,
    many: [{ n: 1 }, { n: 2 }],
    async: [{ n: 3 }, { n: 4 }],
    failure: ["not_found", "read_file"],
    hermes: ["1|one", "not_found"],
    imports: [7, "1"],
  });
  assert.equal(t.runtime.runs.get(run.run_id).calls.length, 8);
});

Deno.test("a native traceback has the script's lines and no frame of ours", async () => {
  await using t = await nativeRuntime();
  const framesOf = (text) => text.match(/File .*/g);

  const failed = await t.native("def f():\n    tools.nothing()\nawait _call_tool_async('echo')\nf()");
  assert.deepEqual([failed.status, failed.error_code], ["error", "unknown_tool"]);
  assert.deepEqual(framesOf(failed.error), ['File "<script>", line 4, in <module>', 'File "<script>", line 2, in f']);
  assert.match(failed.error, /\n {4}tools\.nothing\(\)\n[^]*ToolError: No tool is named/);

  assert.deepEqual(framesOf((await t.native("x = 1\ny = (")).error), ['File "<script>", line 2']);

  const { stderr } = await t.native("import threading\nthreading.Thread(target=lambda: tools.nothing()).start()");
  assert.deepEqual(framesOf(stderr), ['File "<script>", line 2, in <lambda>']);
});

Deno.test("native threads each get their own reply, and calls past the limit wait their turn", async () => {
  await using t = await nativeRuntime({ tools: [barrier(4)], settings: { max_parallel_calls: 4 } });
  const numbers = Array.from({ length: 40 }, (_, n) => n);

  const code = `
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(20) as pool:
    threaded = list(pool.map(lambda n: tools.meet(n=n, pad="x" * 100_000)["n"], range(40)))
[threaded, [reply["n"] for reply in _call_tools(("meet", {"n": n}) for n in range(40))]]`;
  assert.deepEqual(await t.resultOf(code), [numbers, numbers]);
});

Deno.test("cancelling a native task cancels its call, and frees its turn", async () => {
  const hang = tool("hang", (_, { signal }) => new Promise((_, fail) => signal.onabort = () => fail(signal.reason)));
  await using t = await nativeRuntime({ tools: [hang], settings: { max_parallel_calls: 1 } });

  const code = `
import asyncio
try:
    await asyncio.wait_for(asyncio.gather(_call_tool_async("hang"), _call_tool_async("hang")), 0.1)
except asyncio.TimeoutError:
    pass
tools.echo(n=1)`;
  assert.deepEqual(await t.resultOf(code), { n: 1 });
});

Deno.test("C code and child processes print to the run's output, and find its input empty", async () => {
  await using t = await nativeRuntime();

  const { output, stderr, result } = await t.native(String.raw`
import ctypes, os, subprocess, sys
frame = b"\x0a\0\0\0\0\x02\0\0\0{}"
os.write(1, frame)
os.write(2, frame)
ctypes.PyDLL(None).write(1, b"c" * 300_000, 300_000)  # It keeps the GIL.
cat = subprocess.Popen("cat; echo child; echo complaint >&2", shell=True, close_fds=False)
reply = tools.echo(n=1)
cat.wait()
ctypes.CDLL(None).printf(b"buffered")
[reply, sys.stdin.read()]`);

  const frame = "\n\0\0\0\0\x02\0\0\0{}";
  assert.deepEqual(result, [{ n: 1 }, ""]);
  assert.equal(output, `${frame}${"c".repeat(300_000)}child\nbuffered`);
  assert.equal(stderr, `${frame}complaint\n`);
});

Deno.test("multiprocessing works in a native script, but a fork cannot call tools", async () => {
  await using t = await nativeRuntime({ files: { "script.py": "open('ran', 'w')" } });

  const code = `
import multiprocessing, os
def attempt(n):
    try:
        return tools.echo()
    except ToolError as error:
        return [n, error.code]
with multiprocessing.Pool(2) as pool:
    forked = pool.map(attempt, [1, 2])
with multiprocessing.get_context("spawn").Pool(1) as pool:
    spawned = pool.map(abs, [-3])
[forked, spawned, os.path.exists("ran"), tools.echo(n=4)]`;
  assert.deepEqual(await t.resultOf(code), [[[1, "unavailable"], [2, "unavailable"]], [3], false, { n: 4 }]);
});

Deno.test("a native script ends as a program does, and leaves no file of ours", async () => {
  await using t = await nativeRuntime();

  const { output } = await t.native(`
import atexit, threading
file = open("left_open", "w")
file.write("flushed")
atexit.register(lambda: print(tools.echo(at="exit")))
threading.Timer(0.05, lambda: print(tools.echo(at="thread"))).start()`);

  assert.equal(output, "{'at': 'thread'}\n{'at': 'exit'}\n");
  assert.equal(await Deno.readTextFile(join(t.workspace, "left_open")), "flushed");
  assert.deepEqual(Array.from(Deno.readDirSync(t.workspace), ({ name }) => name), ["left_open"]);
});

Deno.test("a native script that exits or crashes keeps its output, and says how it ended", async () => {
  await using t = await nativeRuntime();

  const endings = {
    "sys.exit(0)": null,
    "os._exit(0)": null,
    "os._exit(3)": "The script's process exited with status 3.",
    "os.kill(os.getpid(), 15)": "The script's process was killed by SIGTERM.",
    "'x' * 2**26 + 'x' * 2000": "The script's result is larger than 64 MiB. Write it to files, or return less.",
  };
  for (const [line, expected] of Object.entries(endings)) {
    const { output, error } = await t.native(`import os, sys\nprint("before")\n${line}`);
    assert.deepEqual([output, error], ["before\n", expected]);
  }
});

for (const [status, last] of [["success", ""], ["interrupted", "while True: pass"]]) {
  Deno.test(`a native run that ends with ${status} leaves no process`, async () => {
    await using t = await nativeRuntime();
    const cancel = new AbortController();

    const code = `
import os, subprocess
sleep = lambda **how: subprocess.Popen(["sleep", "600"], **how).pid
print(os.getpid(), os.getppid(), sleep(), sleep(start_new_session=${Deno.build.os === "linux" ? "True" : "False"}))
${last}`;
    const onOutput = (text) => last && text.endsWith("\n") && cancel.abort();
    const run = await t.native(code, { signal: cancel.signal, onOutput });

    const pids = run.output.split(" ").map(Number);
    assert.deepEqual([run.status, pids.length], [status, 4]);
    for (const pid of pids) await eventually(async () => !await isRunning(pid), `${pid} has ended`);
  });
}

Deno.test("a native run has the time limit and the cap on output", async () => {
  await using t = await nativeRuntime({ settings: { max_output_bytes: 1000 } });

  const flood = await t.native("print('head' + 'x' * 5_000_000 + 'tail')");
  assert.equal(flood.truncated, true);
  assert.match(flood.output, /^headx{1,1000}[^]{1,200}x{1,1000}tail\n$/);

  const { status, error_code } = await t.native("while True: print('x' * 1000)", { timeout: 0.5 });
  assert.deepEqual([status, error_code], ["timeout", "timeout"]);
});

Deno.test("native runs past max_native_runs wait, and can be cancelled there", async () => {
  const [arrived, release] = [Promise.withResolvers(), Promise.withResolvers()];
  const hold = tool("hold", () => (arrived.resolve(), release.promise));
  await using t = await nativeRuntime({ tools: [hold], settings: { max_native_runs: 1 } });

  const first = t.native("tools.hold()\nopen('first', 'w').close()");
  await arrived.promise;

  const cancelled = t.native("1", { signal: AbortSignal.timeout(300) });
  const second = t.resultOf("import os\nos.listdir()");
  assert.equal((await cancelled).status, "interrupted");

  release.resolve({});
  assert.deepEqual([(await first).status, await second], ["success", ["first"]]);
});

Deno.test("native_python may be a wrapper in the workspace that prints and reads", async () => {
  const files = { "it's here/python": `#!/bin/sh\necho banner; cat\nWRAPPED=yes exec ${PYTHON} "$@"\n` };
  await using t = await nativeRuntime({ files, settings: { native_python: "it's here/python" } });
  await Deno.chmod(join(t.workspace, "it's here/python"), 0o755);

  const { result, output } = await t.native("import os\nos.environ['WRAPPED']");
  assert.deepEqual([result, output], ["yes", ""]);
});

Deno.test("a missing interpreter is unavailable, with the way out", async () => {
  await using t = await nativeRuntime({ settings: { native_python: "no-such-python" } });

  const { error, error_code } = await t.native("1");
  assert.equal(error_code, "unavailable");
  assert.match(error, /Python 3\.9 or later on the local backend[^]*native_python[^]*no-such-python: not found/);
});
