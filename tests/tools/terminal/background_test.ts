import assert from "node:assert/strict";
import { result, terminalSession } from "./terminal_session.ts";

Deno.test("background returns while the command runs, where the shell is, as a process", async () => {
  await using t = await terminalSession();
  await t.sh("cd a; mkfifo go");

  const { session_id, pid, ...rest } = await t.sh("cat go; pwd; exit 4", { background: true });
  assert.deepEqual(rest, result(""));
  assert.match(session_id, /^proc_[0-9a-f]{12}$/);
  assert.deepEqual(await t.sh(`kill -0 ${pid}; echo went >go`), result(""));

  const { output, exit_code } = await t.call("process", { action: "wait", session_id });
  assert.deepEqual({ output, exit_code }, { output: `went\n${t.workspace}/a\n`, exit_code: 4 });
});

Deno.test("background passes on workdir, stdin and pty, and refuses raw", async () => {
  await using t = await terminalSession();
  const args = { background: true, workdir: "b", stdin: "typed\n", pty: true };

  const { session_id } = await t.sh('read -r line </dev/tty; echo "$line in ${PWD##*/}"', args);
  assert.match((await t.call("process", { action: "wait", session_id })).output, /typed in b/);

  await assert.rejects(t.sh("true", { background: true, raw: true }), { code: "invalid_arguments", message: /raw/ });
});

Deno.test("a process on a pty can tidy up when it is stopped", async () => {
  await using t = await terminalSession();
  await t.sh("mkfifo up");

  const cmd = "trap 'sleep 0.2; echo yes >tidied; exit' TERM; echo >up; while :; do sleep 0.1; done";
  const { session_id } = await t.sh(cmd, { background: true, pty: true });
  await t.sh("cat up");
  await t.call("process", { action: "kill", session_id });

  assert.equal(await t.out("cat tidied"), "yes\n");
});
