import { z } from "zod";
import { commandTimeout, type TerminalConfig } from "../../backends/terminal/config.ts";
import type { TerminalBackend } from "../../backends/terminal/terminal_backend.ts";
import type { Scope } from "../../runtime/scope.ts";
import { defineTool, type Tool } from "../../runtime/tool.ts";
import { ToolError } from "../../runtime/tool_error.ts";
import { type Call, type Start, Terminal } from "./terminal.ts";

const NO_BACKGROUND = "background is not available. End the command with `> job.log 2>&1 &` instead: " +
  "the call returns at once, and the job lives until the run ends.";
const NO_PTY = "pty is not available. Use the program's non-interactive flags, or give its answers in stdin.";

const shellText = z.string().refine((text) => !text.includes("\0"), "A shell cannot take a NUL character here");

/** The `terminal` toolset. */
export function terminalTools({ backend, config }: { backend: TerminalBackend; config: TerminalConfig }): Tool[] {
  const terminal = new Terminal(backend, config);

  // A call may wait for approval while others move the shell. It must still start where the policy was told it would.
  const starts = new WeakMap<Call, Start>();
  const startOf = (call: Call, scope: Scope) => starts.getOrInsertComputed(call, () => terminal.plan(call, scope));

  return [defineTool({
    name: "terminal",
    description: "Run a bash command. The working directory and exported variables carry over to later calls. " +
      "A non-zero exit is a result, not an error: check exit_code.",
    effects: ["read", "network", "write", "execute"],
    aliases: { command: "cmd", notify_on_complete: null, watch_patterns: null },
    input: z.strictObject({
      cmd: shellText.describe("The command. It may have many lines."),
      timeout: commandTimeout.optional().describe(`Seconds before it is killed. Default: ${config.timeout}.`),
      workdir: shellText.optional().describe("Folder to run in, for this call only. Relative to the workspace."),
      stdin: z.string().optional().describe("Text for the command to read. Without it, the input is empty."),
      raw: z.boolean().optional().describe(
        "For scripts: exact bytes in and out (as Python's surrogateescape), up to 16 MiB, and a timeout is a result.",
      ),
      background: z.boolean().optional().describe("Not available: end the command with & instead."),
      pty: z.boolean().optional().describe("Not available: commands have no terminal."),
    }),
    output: z.object({
      stdout: z.string(),
      stderr: z.string(),
      exit_code: z.int().describe("128 + n after signal n."),
      truncated: z.boolean().describe("Whether the middle of stdout or stderr was dropped."),
      killed_by: z.enum(["signal", "timeout"]).optional().describe("Only with raw."),
    }),

    intent: (call, scope) => ({ command: call.cmd, stdin: call.stdin, cwd: startOf(call, scope).folder }),

    run(call, context) {
      if (call.background) throw new ToolError("unavailable", NO_BACKGROUND);
      if (call.pty) throw new ToolError("unavailable", NO_PTY);

      return terminal.run(call, startOf(call, context.scope), context);
    },
  })];
}
