import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";
import { barrierTool, echo, fail, hangingTool, slow } from "../../support/tools.ts";

let t;
const test = suite("Python scripts", async () => t = await testRuntime({ tools: [echo, fail, slow] }));

async function printed(code, options) {
  const run = await t.python(code, options);
  assert.equal(run.error, null);
  return run.output;
}

test("Python: a run's result has the contract's fields", async () => {
  const { run_id, duration_seconds, ...rest } = await t.python(`
import sys
print("out")
print("err", file=sys.stderr)
_call_tool("echo", {"n": 1})`);

  assert.match(run_id, /^[0-9a-f-]{36}$/);
  assert.ok(duration_seconds > 0);
  assert.deepEqual(rest, {
    status: "success",
    output: "out\n",
    stderr: "err\n",
    result: { n: 1 },
    result_repr: null,
    displays: [],
    engine: "wasm",
    error: null,
    error_code: null,
    files_changed: [],
    truncated: false,
    tool_calls_made: 1,
  });
});

test("Python: the result is the last expression, if that is JSON data", async () => {
  const cases = [
    ["1 + 1", 2],
    ["x = 1", null],
    ["(1, 'a', None)", [1, "a", null]],
    ["'only a string'", "only a string"],
    ["{1, 2}", null],
    ["float('nan')", null],
    ["object()", null],
    ["a = []; a.append(a); a", null],
    ["2**80", 2n ** 80n],
    ["import sys\nsys.exit(0)\n5", null],
    ["# nothing but a comment", null],
    ["from __future__ import annotations\n3", 3],
  ];
  for (const [code, expected] of cases) {
    const { status, result } = await t.python(code);
    assert.deepEqual([code, status, result], [code, "success", expected]);
  }
});

test("Python: inputs are a dict, empty by default", async () => {
  assert.equal(await printed("print(inputs)"), "{}\n");
  assert.equal(
    await printed("print(inputs)", { inputs: { a: [null, true], big: 2n ** 64n } }),
    "{'a': [None, True], 'big': 18446744073709551616}\n",
  );
});

test("Python: tools.name takes keywords, a dict, or any name by subscript", async () => {
  assert.equal(
    await printed(`
from pathlib import Path
print(tools.echo(a=1), tools.echo({"b": 2}, c=3), tools["echo"](), tools.echo(p=Path("a/b")), _call_tool("echo"))`),
    "{'a': 1} {'b': 2, 'c': 3} {} {'p': 'a/b'} {}\n",
  );
});

test("Python: a failed call raises ToolError with its code and tool", async () => {
  assert.equal(
    await printed(`
for name, args in [("fail", {}), ("ecko", {}), ("execute_code", {"code": "1"}), ("echo", {"a": {1}}), ("echo", [1]), (7, {})]:
    try:
        _call_tool(name, args)
    except ToolError as error:
        print(error.tool, error.code)`),
    "fail failed\necko unknown_tool\nexecute_code not_enabled\necho invalid_arguments\necho invalid_arguments\n" +
      "7 invalid_arguments\n",
  );
});

test("Python: an uncaught ToolError gives its code to the run", async () => {
  const run = await t.python(`tools.fail(message="no luck")`);

  assert.equal(run.error_code, "failed");
  assert.deepEqual(run.error.split("\n").filter((line) => !line.includes("^")), [
    "Traceback (most recent call last):",
    '  File "<script>", line 1, in <module>',
    '    tools.fail(message="no luck")',
    "ToolError: no luck",
  ]);
});

test("Python: a traceback has the script's lines and no others, and earlier output is kept", async () => {
  const run = await t.python(`def share(total):\n    return total / 0\nprint("before")\nshare(8)`);

  assert.deepEqual([run.status, run.output, run.error_code], ["error", "before\n", null]);
  assert.deepEqual(run.error.split("\n").filter((line) => !line.includes("^")), [
    "Traceback (most recent call last):",
    '  File "<script>", line 4, in <module>',
    "    share(8)",
    '  File "<script>", line 2, in share',
    "    return total / 0",
    "ZeroDivisionError: division by zero",
  ]);
});

test("Python: no frame of ours shows behind await, in a cause, or in a group", async () => {
  const { error } = await t.python(`
import asyncio
async def call():
    try:
        await _call_tool_async("fail")
    except ToolError as cause:
        raise ValueError("wrapped") from cause
async with asyncio.TaskGroup() as group:
    group.create_task(call())`);

  assert.match(error, /ToolError: it broke/);
  assert.match(error, /ValueError: wrapped/);
  assert.doesNotMatch(error, /talaria|runners\.py/);
});

test("Python: a syntax error points at its line", async () => {
  const { status, error } = await t.python("x = 1\nprint(x +)\n");

  assert.equal(status, "error");
  assert.equal(error, '  File "<script>", line 2\n    print(x +)\n             ^\nSyntaxError: invalid syntax');
});

test("Python: output is kept exactly", async () => {
  assert.equal(await printed(`print("first\\n")\nprint("last", end="")`), "first\n\nlast");
  assert.equal(await printed('print(len("x\\ny"), len(r"x\\ny"), "`${z}`")'), "3 4 `${z}`\n");
  assert.equal(await printed(`print("\\ufeffñ中🙂\\0" * 30_000, end="")`), "\ufeffñ中🙂\0".repeat(30_000));
});

test("Python: a script with a BOM and CRLF runs", async () => {
  assert.equal(await printed('\ufeffprint("""a\r\nb""")\r\n'), "a\nb\n");
});

test("Python: numbers, null and text cross the bridge unchanged", async () => {
  assert.equal(
    await printed(`
import json
print(_call_tool("echo", {"id": 2**63 + 1})["id"])
back = _call_tool("echo", {"v": [None, True]})
print(back["v"][0] is None, type(back).__name__, json.dumps(back))
for value in ["ñ中🙂" * 40_000, "p\\0q\\ud83d\\\\", -(10**5000), 1e20, 0.1, "12345678901234567890"]:
    back = tools.echo(v=value)["v"]
    print(back == value and type(back) is type(value), end=" ")`),
    '9223372036854775809\nTrue dict {"v": [null, true]}\nTrue True True True True True ',
  );
});

test("Python: asyncio's entry points work, as does top-level await", async () => {
  const definitions = `
import asyncio
async def one(n):
    await asyncio.sleep(0)
    return _call_tool("echo", {"n": n})["n"]
async def main():
    return await asyncio.gather(one(1), one(2))
`;
  const entries = `
print(asyncio.run(main()))
with asyncio.Runner() as runner:
    print(runner.run(main()))
print(asyncio.get_event_loop().run_until_complete(main()))`;

  assert.equal(await printed(definitions + entries), "[1, 2]\n".repeat(3));
  assert.deepEqual((await t.python(`${definitions}await main()`)).result, [1, 2]);
});

test("Python: a task that never stops yielding does not starve a call", async () => {
  const code = `
import asyncio
call = asyncio.ensure_future(_call_tool_async("slow", {"ms": 5, "n": 1}))
while not call.done():
    await asyncio.sleep(0)
call.result()`;

  assert.deepEqual((await t.python(code)).result, { n: 1 });
});

test("Python: waiting for what nothing can bring about is an error at once", async () => {
  assert.match((await t.python("import asyncio\nawait asyncio.Event().wait()")).error, /RuntimeError: Deadlock/);
});

test("Python: _call_tools keeps order, and raises or returns failures", async () => {
  assert.equal(
    await printed(`
calls = [("slow", {"ms": 30, "n": 1}), ("fail", {}), ("echo", {"n": 3})]
print([getattr(outcome, "code", outcome) for outcome in _call_tools(calls, return_exceptions=True)], _call_tools([]))
try:
    _call_tools(calls)
except ToolError as error:
    print(error.tool)`),
    "[{'n': 1}, 'failed', {'n': 3}] []\nfail\n",
  );
});

test("Python: parallel calls overlap, up to the limit", async () => {
  const { tool, seen } = barrierTool(4);
  await using own = await testRuntime({ tools: [tool], config: { code_execution: { max_parallel_calls: 4 } } });
  const numbers = Array.from({ length: 40 }, (_, n) => ({ n }));

  assert.deepEqual((await own.python(`_call_tools(("meet", {"n": n}) for n in range(40))`)).result, numbers);
  assert.deepEqual(
    (await own.python(`import asyncio\nawait asyncio.gather(*(_call_tool_async("meet", {"n": n}) for n in range(40)))`))
      .result,
    numbers,
  );
  assert.equal(seen.most, 4);
});

test("Python: cancelling a task cancels its call, and the script goes on", async () => {
  const hanging = hangingTool();
  const cancelled = { ...echo, name: "cancelled", run: () => hanging.cancelled.then(() => true) };
  await using own = await testRuntime({ tools: [hanging.tool, cancelled] });

  const run = await own.python(`
import asyncio
try:
    await asyncio.wait_for(_call_tool_async("hang"), 0.05)
except TimeoutError:
    print(tools.cancelled())`);
  assert.equal(run.output, "True\n");
});
