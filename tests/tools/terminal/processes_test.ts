import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { heldPipe } from "./held_pipe.ts";
import { result, terminalSession } from "./terminal_session.ts";

Deno.test("a timeout kills every process, shows the output so far, and changes no state", async () => {
  await using t = await terminalSession();
  await using pipe = await heldPipe();
  const cmd = `${pipe.hold}; cd a; trap '' TERM; echo so far; echo oops >&2; sleep 300 & sleep 300`;

  await assert.rejects(t.sh(cmd, { timeout: 1 }), { code: "timeout", message: /after 1 s.*so far.*oops/s });
  assert.equal(await pipe.released, "");
  assert.equal(await t.out("pwd"), `${t.workspace}\n`);
});

Deno.test("an aborted call kills every process", async () => {
  await using t = await terminalSession();
  await using pipe = await heldPipe();
  const controller = new AbortController();

  const call = t.sh(`${pipe.hold}; sleep 300 & sleep 300`, {}, { signal: controller.signal });
  await pipe.opened;
  controller.abort();

  await assert.rejects(call, { name: "ToolError" });
  assert.equal(await pipe.released, "");
});

Deno.test("a background job neither holds up the call nor dies when it prints later", async () => {
  await using t = await terminalSession();
  await t.sh("mkfifo go done");

  assert.deepEqual(await t.sh("(cat go; seq 100000 && seq 100000 >&2; echo $? >done) & echo up"), result("up\n"));
  assert.deepEqual(await t.sh("echo >go; cat done", { timeout: 20 }), result("0\n"));
});

for (const job of ["sleep 300", "sleep 300 >/dev/null 2>&1 187>&-", "set -m; sleep 300 >/dev/null 2>&1"]) {
  const ignore = job.startsWith("set -m") && Deno.build.os !== "linux";

  Deno.test(`a background job ends with its scope: ${job}`, { ignore }, async () => {
    await using pipe = await heldPipe();
    {
      await using t = await terminalSession();
      const pid = await t.out(`${pipe.hold}; ${job} & echo $!`);
      assert.deepEqual(await t.sh(`kill -0 ${pid}`), result(""));
    }
    assert.equal(await pipe.released, "");
  });
}

Deno.test("a run's stderr says so when its end kills a job or a program, and only then", async () => {
  await using t = await testRuntime();
  const stderrOf = async (code, engine) => (await t.python(`import subprocess\n${code}`, { engine })).stderr;
  const [left, waited] = [
    'subprocess.Popen(["sleep", "60"]).pid',
    'p = subprocess.Popen(["sleep", "60"]); p.kill(); p.wait()',
  ];

  assert.match(await stderrOf('tools.terminal(cmd="nohup sleep 60 &>/dev/null &")'), /was killed.*process tool/);
  for (const engine of ["wasm", "native"]) {
    assert.match(await stderrOf(left, engine), /killed.*process tool/);
    assert.equal(await stderrOf(waited, engine), "");
  }
  assert.equal(await stderrOf('tools.terminal(cmd="sleep 0.01 & wait")'), "");
});
