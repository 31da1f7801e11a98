import { z } from "zod";
import { commandTimeout, shellText, type TerminalConfig } from "../../backends/machine/config.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import type { TemporaryPaths } from "../../runtime/policy/temporary_paths.ts";
import { defineTool, type InternalTool, type Tool } from "../../runtime/tool/tool.ts";
import type { ProcessActions } from "./process/process_actions.ts";
import { processCall, processResult, unconfined } from "./process/schema.ts";
import { SandboxedCalls } from "./sandboxed_calls.ts";
import { startingIn, StartPlans } from "./shell_state.ts";
import { Terminal } from "./terminal.ts";
import type { TmuxView } from "./tmux/tmux_view.ts";
import type { Transcript } from "./tmux/transcript.ts";

/** A program that fails may have put its error at the end of stdout. */
const DENIAL_SEARCH_CHARACTERS = 4000;

export interface TerminalDeps {
  config: TerminalConfig;
  home: string;
  env: Environment;
  secrets: Secrets;
  notify: Notify;
  /** Disposed of when the runtime closes, while its machines can still be reached. */
  closing: AsyncDisposableStack;
}

/** The `terminal` toolset: `terminal` runs a command, and `process` manages background processes. */
export function terminalTools(deps: TerminalDeps, temporary: TemporaryPaths): Tool[] {
  const { config } = deps;
  const terminal = new Terminal(config);
  const plans = new StartPlans();

  let view: Promise<TmuxView> | undefined;
  const tmux = () =>
    config.tmux ? view ??= import("./tmux/tmux_view.ts").then((it) => new it.TmuxView(deps)) : undefined;

  let actions: Promise<ProcessActions> | undefined;
  const processes = () =>
    actions ??= import("./process/process_actions.ts").then(async (it) =>
      new it.ProcessActions(deps, plans, await tmux())
    );

  const terminalTool = defineTool({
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
      unconfined,
    }),
    output: z.object({
      stdout: z.string(),
      stderr: z.string(),
      exit_code: z.int().describe("128 + n after signal n."),
      truncated: z.boolean().describe("Whether the middle of stdout or stderr was dropped."),
      killed_by: z.enum(["signal", "timeout"]).optional().describe("Only with raw."),
      session_id: z.string().optional().describe("Only with background."),
      pid: z.int().optional().describe("Only with background."),
      note: z.string().optional().describe("Only with raw: what the sandbox denied. Otherwise that is in stderr."),
    }),

    intent: (call, scope) => ({
      command: call.cmd,
      stdin: call.stdin,
      cwd: plans.planFor(call, scope).folder,
      starts: call.background ? "background" : "command",
      unconfined: call.unconfined,
    }),

    async run(call, context) {
      const plan = plans.planFor(call, context.scope);

      await temporary.claimNamed(context.scope, call.cmd, context.scope.machine, context.signal);

      if (call.background) {
        if (call.raw) {
          throw new ToolError("invalid_arguments", "A background process has a log, and no raw output. Leave out raw.");
        }
        const { session_id, pid } = await (await processes()).start(call, plan, context);
        return { stdout: "", stderr: "", exit_code: 0, truncated: false, session_id, pid };
      }

      const startedAt = Date.now();
      const run = (transcript?: Transcript) =>
        startingIn(plan, context.scope, () => terminal.run(call, plan, context, transcript));
      const { result, note } = await SandboxedCalls.of(context.scope, deps.notify).run(
        () => tmux()?.then((view) => view.showCommand(call.cmd, run)) ?? run(),
        ({ stdout, stderr, exit_code }) => exit_code === 0 ? stderr : stdout.slice(-DENIAL_SEARCH_CHARACTERS) + stderr,
        context.isUnconfined,
      );

      temporary.claimPrinted(context.scope, result.stdout, startedAt);
      if (note === undefined) return result;
      return call.raw ? { ...result, note } : { ...result, stderr: `${result.stderr}[${note}]\n` };
    },
  });

  const processTool = defineTool({
    name: "process",
    description: "Manage background processes, such as servers and watchers. start runs cmd under a name and returns " +
      "at once. logs (or log) reads its output, poll its state, and wait waits for it to exit. stop (or kill) ends it " +
      "and all that it started. write sends data to its input, submit adds a newline, and close ends the input. " +
      "list shows all. Processes end with the run or chat that started them.",
    effects: ["read", "network", "write", "execute"],
    usesMachine: true,
    aliases: { command: "cmd" },
    input: processCall,
    output: processResult,
    intent: async (call, scope, signal) => await (await processes()).intent(call, scope, signal),
    run: async (call, context) => await (await processes()).run(call, context),
  });

  return [terminalTool, processTool];
}

const commandCheck = z.strictObject({ cmd: shellText, workdir: shellText });

/** Judges a program that a native script is about to start. It counts as the `terminal` call that could do the same. */
export function commandCheckTool(): InternalTool<typeof commandCheck> {
  return {
    name: "terminal.check",
    effects: ["execute"],
    input: commandCheck,
    usesMachine: true,
    authorizeAs: (args) => ({ tool: "terminal", args }),
    intent: ({ cmd, workdir }) => ({ command: cmd, cwd: workdir, starts: "child" }),
    run: () => null,
  };
}
