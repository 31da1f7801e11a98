import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { testRuntime } from "../../support/runtime.ts";
import { echo, simpleTool } from "../../support/tools.ts";

const config = { approval: { require_confirmation: ["^echo"], timeout: 30 } };
const slow = simpleTool("slow", () => sleep(200));

/** Gives its answer to a call of `echo` after `ms`, and to anything else at once. */
const approveAfter = (ms) => ({ tool }, { signal }) => tool === "echo" ? sleep(ms, "once", { signal }) : "once";

const inThread = (work) =>
  `import threading, time\nthreading.Thread(target=tools.echo).start()\ntime.sleep(0.3)\n${work}`;

const BUSY = {
  "JavaScript that computes": { language: "javascript", code: "tools.echo(); await tools.slow(); for (;;);" },
  "JavaScript that makes other calls": { language: "javascript", code: "tools.echo(); for (;;) await tools.slow();" },
  "Python that computes": { code: inThread("while True: pass") },
  "native Python that computes": { engine: "native", code: inThread("while True: pass") },
};

for (const [name, script] of Object.entries(BUSY)) {
  Deno.test(`the time limit stops ${name} while a call awaits approval`, async () => {
    let wasAnswered = false;
    const approve = async (request, context) => {
      const decision = await approveAfter(20_000)(request, context);
      wasAnswered ||= request.tool === "echo";
      return decision;
    };
    await using t = await testRuntime({ tools: [echo, slow], config, approve });

    const { status } = await t.runtime.execute({ ...script, timeout: 2 });
    assert.deepEqual([status, wasAnswered], ["timeout", false]);
  });
}

for (const engine of ["wasm", "native"]) {
  Deno.test(`${engine}: the clock stops while the script is blocked on an approval`, async () => {
    await using t = await testRuntime({ tools: [echo], config, approve: approveAfter(3500) });

    assert.equal((await t.python("tools.echo()", { engine, timeout: 3 })).status, "success");
  });
}
