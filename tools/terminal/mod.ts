import { z } from "zod";
import { commandTimeout, shellText } from "../../backends/machine/config.ts";
import { machineOf } from "../../backends/machine/machine.ts";
import type { TerminalBackend } from "../../backends/machine/shell/terminal_backend.ts";
import type { TemporaryPaths } from "../../runtime/policy/temporary_paths.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import type { ProcessDeps } from "./process/mod.ts";
import { planStart, type Start } from "./shell_state.ts";
import { type Call, Terminal } from "./terminal.ts";
import type { Transcript } from "./tmux/transcript.ts";

/** The `terminal` toolset. */
export function terminalTools(deps: ProcessDeps, temporary: TemporaryPaths): Tool[] {
  const { config } = deps;
  const terminals = new WeakMap<TerminalBackend, Terminal>();
  const terminalOf = (scope: Scope) =>
    terminals.getOrInsertComputed(machineOf(scope).terminal, (backend) => new Terminal(backend, config));

  // A call may wait for approval while others move the shell. It must still start where the policy was told it would.
  const starts = new WeakMap<Call, Start>();
  const startOf = (call: Call, scope: Scope) => starts.getOrInsertComputed(call, () => planStart(call.workdir, scope));

  return [defineTool({
    name: "terminal",
    description: "Run a bash command. The working directory and exported variables carry over to later calls. " +
      "A non-zero exit is a result, not an error: check exit_code.",
    effects: ["read", "network", "write", "execute"],
    usesMachine: true,
    aliases: { command: "cmd", notify_on_complete: null, watch_patterns: null },
    input: z.strictObject({
      cmd: shellText.describe("The command. It may have many lines."),
      timeout: commandTimeout.optional().describe(`Seconds before it is killed. Default: ${config.timeout}.`),
      workdir: shellText.optional().describe("Folder to run in, for this call only. Relative to the workspace."),
      stdin: z.string().optional().describe("Text for the command to read. Without it, the input is empty."),
      raw: z.boolean().optional().describe(
        "For scripts: exact bytes in and out (as Python's surrogateescape), up to 16 MiB, and a timeout is a result.",
      ),
      background: z.boolean().optional().describe(
        "Return at once, with a session_id for the process tool. There is then no timeout.",
      ),
      pty: z.boolean().optional().describe("Give it a terminal. stdin is typed there, and all output comes in stdout."),
    }),
    output: z.object({
      stdout: z.string(),
      stderr: z.string(),
      exit_code: z.int().describe("128 + n after signal n."),
      truncated: z.boolean().describe("Whether the middle of stdout or stderr was dropped."),
      killed_by: z.enum(["signal", "timeout"]).optional().describe("Only with raw."),
      session_id: z.string().optional().describe("Only with background."),
      pid: z.int().optional().describe("Only with background."),
    }),

    intent: (call, scope) => ({ command: call.cmd, stdin: call.stdin, cwd: startOf(call, scope).folder }),

    async run(call, context) {
      const terminal = terminalOf(context.scope);
      const start = startOf(call, context.scope);

      await temporary.claimNamed(context.scope, call.cmd, context.scope.machine, context.signal);

      if (call.background) {
        return import("./run_in_background.ts").then((it) => it.runInBackground(call, start, context, deps));
      }

      const startedAt = Date.now();
      const run = (transcript?: Transcript) => terminal.run(call, start, context, transcript);
      const result = await (config.tmux
        ? import("./tmux.ts").then((it) => it.showCommand(call.cmd, run, deps))
        : run());

      temporary.claimPrinted(context.scope, result.stdout, startedAt);
      return result;
    },
  })];
}
