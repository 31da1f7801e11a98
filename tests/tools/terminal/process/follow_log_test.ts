import assert from "node:assert/strict";
import { localTerminal } from "../../../../backends/machine/local/local_terminal.ts";
import { Reaper } from "../../../../runtime/process/reaper.ts";
import { Scope } from "../../../../runtime/tool/scope.ts";
import { followLog } from "../../../../tools/terminal/process/follow_log.ts";
import { groupOf } from "../../../../tools/terminal/process/lifetime.ts";
import { ProcessFolder } from "../../../../tools/terminal/process/process_folder.ts";
import { Processes } from "../../../../tools/terminal/process/processes.ts";
import { startProcess } from "../../../../tools/terminal/process/start_process.ts";
import { planStart } from "../../../../tools/terminal/shell_state.ts";

Deno.test("followLog gives each byte once, across a rotation of the log", async () => {
  await using reaper = new Reaper();
  const terminal = localTerminal({ reaper, env: Deno.env.toObject(), passthrough: [] });
  await using scope = new Scope({ owner: "me", machine: { terminal, workspace: "/" } });
  const { signal } = new AbortController();
  const home = crypto.randomUUID();

  const cmd = "echo first; read; seq 50000; for n in {1..70}; do sleep 0.001; echo .; done; printf last";
  const { session_id } = await startProcess(
    { cmd },
    { scope, signal },
    { home, config: {} },
    planStart(undefined, scope),
  );
  let text = "";

  for await (const bytes of followLog(new ProcessFolder(scope, home), groupOf(scope), session_id, signal)) {
    text += new TextDecoder().decode(bytes);
    if (text === "first\n") await new Processes(scope, home, signal).close(session_id);
  }

  const numbers = Array.from({ length: 50_000 }, (_, n) => `${n + 1}\n`).join("");
  assert.equal(text, `first\n${numbers}${".\n".repeat(70)}last`);
});
