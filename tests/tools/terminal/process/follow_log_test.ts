import assert from "node:assert/strict";
import { localTerminal } from "../../../../backends/machine/local/local_terminal.ts";
import { Reaper } from "../../../../runtime/process/reaper.ts";
import { Scope } from "../../../../runtime/tool/scope.ts";
import { ProcessActions } from "../../../../tools/terminal/process/process_actions.ts";
import { Processes } from "../../../../tools/terminal/process/processes.ts";
import { StartPlans } from "../../../../tools/terminal/shell_state.ts";
import { mockMachine } from "../../../support/machine.ts";

Deno.test("following a log gives each byte once, across a rotation of the log", async () => {
  await using reaper = new Reaper();
  const terminal = localTerminal({ reaper, env: Deno.env.toObject(), passthrough: [] });
  await using scope = new Scope({ owner: "me", machine: mockMachine({ terminal, workspace: "/" }) });
  const { signal } = new AbortController();
  const home = crypto.randomUUID();

  const cmd = "echo first; read; seq 50000; for n in {1..70}; do sleep 0.001; echo .; done; printf last";
  const { session_id } = await new ProcessActions({ home }, new StartPlans()).run({ action: "start", cmd }, {
    scope,
    signal,
  });
  const processes = new Processes(scope, home, signal);
  let text = "";

  for await (const bytes of processes.follow(session_id)) {
    text += new TextDecoder().decode(bytes);
    if (text === "first\n") await processes.close(session_id);
  }

  const numbers = Array.from({ length: 50_000 }, (_, n) => `${n + 1}\n`).join("");
  assert.equal(text, `first\n${numbers}${".\n".repeat(70)}last`);
});
