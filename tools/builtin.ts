import { confinedFiles } from "../backends/files/confined_files.ts";
import { ripgrepSearch } from "../backends/files/ripgrep_search.ts";
import { localTerminal } from "../backends/terminal/local_terminal.ts";
import type { Confinement } from "../runtime/confined/confinement.ts";
import type { Policy } from "../runtime/policy/policy.ts";
import type { Reaper } from "../runtime/reaper.ts";
import type { Runner } from "../runtime/runs/runner.ts";
import type { Scope } from "../runtime/scope.ts";
import type { Secrets } from "../runtime/secrets.ts";
import type { Tool } from "../runtime/tool.ts";
import { codeExecutionTools } from "./code_execution/mod.ts";
import type { Config } from "./config_schema.ts";
import type { CallHistory } from "./debugging/call_history.ts";
import { debuggingTools } from "./debugging/mod.ts";
import { fileTools } from "./file/mod.ts";
import type { ToolsetName } from "./presets.ts";
import { terminalTools } from "./terminal/mod.ts";

interface Needs {
  config: Config;
  /** The host's environment, with the secrets of `.env`. */
  env: Readonly<Record<string, string>>;
  userHome: string;
  secrets: Secrets;
  policy: Policy;
  confinement: Confinement;
  reaper: Reaper;
  runner: Runner;
  history: CallHistory;
  permissions(scope: Scope): Record<string, string[]>;
}

/** The toolsets that come with Talaria, on the backends that the config chooses. */
export function builtinToolsets(needs: Needs): Partial<Record<ToolsetName, Tool[]>> {
  const { config, env, userHome, secrets, policy, confinement, reaper, runner, history, permissions } = needs;

  const file = fileTools({
    files: ({ scope, granted }) => confinedFiles(confinement, policy.permissions(scope), granted),
    search: ({ scope }) => ripgrepSearch({ reaper, exclude: policy.territory(scope.workspace).privatePaths }),
    home: userHome,
  });
  const backend = localTerminal({ reaper, env, passthrough: config.terminal.env_passthrough });

  return {
    file: onBackend(config, file),
    terminal: onBackend(config, terminalTools({ backend, config: config.terminal })),
    // Only models call this tool, and they are shown no secret.
    code_execution: codeExecutionTools({
      execute: async (script, context) => secrets.mask(await runner.execute(script, context)),
    }),
    debugging: debuggingTools({ history, permissions, rules: () => secrets.mask(config.approval) }),
  };
}

/** Whoever chose another backend did so to keep work off this machine, so local is never a fall-back. */
function onBackend({ terminal: { backend } }: Config, tools: Tool[]): Tool[] {
  if (backend === "local") return tools;

  const unavailable = `This version has no ${backend} backend. Set terminal.backend to local to work on this machine.`;
  return tools.map((tool) => ({ ...tool, unavailable }));
}
