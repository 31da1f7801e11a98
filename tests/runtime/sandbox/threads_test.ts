import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";
import { barrierTool, slow } from "../../support/tools.ts";

let t;
const test = suite(
  "threads in Python",
  async () => t = await testRuntime({ tools: [barrierTool(8).tool, slow] }),
);

test("the calls of a thread pool, of plain threads and of to_thread overlap, and each gets its own reply", async () => {
  const run = await t.python(
    `import asyncio, threading
from concurrent.futures import ThreadPoolExecutor
def meet(n): return tools.meet(n=n)["n"]

with ThreadPoolExecutor(8) as pool: pooled = list(pool.map(meet, range(8)))

plain = [None] * 8
def store(n): plain[n] = meet(n)
threads = [threading.Thread(target=store, args=[n]) for n in range(8)]
for thread in threads: thread.start()
for thread in threads: thread.join()

async def main(): return await asyncio.gather(*(asyncio.to_thread(meet, n) for n in range(8)))
[pooled, plain, asyncio.run(main())]`,
    { timeout: 20 },
  );

  assert.deepEqual([run.error, run.result, run.tool_calls_made], [null, Array(3).fill([0, 1, 2, 3, 4, 5, 6, 7]), 24]);
});

test("locks exclude, and thread-local data stays apart, across a call", async () => {
  const run = await t.python(`import threading
lock, local, order = threading.RLock(), threading.local(), []
def work(n):
    local.n = n
    with lock:
        order.append(n)
        tools.slow(ms=5 - n)
        order.append(local.n)
for n in range(3): threading.Thread(target=work, args=[n]).start()
threading.Timer(0.1, lambda: print(order)).start()`);

  assert.equal(run.output, "[0, 0, 1, 1, 2, 2]\n");
});

test("a thread's exception is printed and ends only that thread, and a deadlock is an error at once", async () => {
  const failed = await t.python("import threading\nthreading.Thread(target=lambda: 1 / 0).start()\n'went on'");
  assert.deepEqual([failed.result, /Exception in thread.*ZeroDivisionError/s.test(failed.stderr)], ["went on", true]);

  const stuck = await t.python(
    "import threading\nthread = threading.Thread(target=threading.Event().wait)\nthread.start()\nthread.join()",
  );
  assert.match(stuck.error, /RuntimeError: Deadlock/);
  assert.equal((await t.python("import threading\nthreading.active_count()")).result, 1);
});

test("threads replay in their recorded order, and hundreds of them work run after run", async () => {
  const code = `import random
from concurrent.futures import ThreadPoolExecutor, as_completed
with ThreadPoolExecutor(200) as pool:
    futures = [pool.submit(tools.slow, ms=random.randrange(9), n=n) for n in range(200)]
    order = [future.result()["n"] for future in as_completed(futures)]
order`;

  for (const _run of [1, 2, 3]) {
    const { run_id, result } = await t.python(code);
    assert.equal(new Set(result).size, 200);
    assert.deepEqual((await t.runtime.runs.replay(run_id)).result, result);
  }
});
