import { confinedFiles } from "../backends/files/confined_files.ts";
import { ripgrepSearch } from "../backends/files/ripgrep_search.ts";
import { localTerminal } from "../backends/terminal/local_terminal.ts";
import type { OpenModel } from "../runtime/agent/model.ts";
import type { Batches } from "../runtime/batch/batches.ts";
import type { Kernel } from "../runtime/kernel.ts";
import type { Asker } from "../runtime/policy/asker.ts";
import type { Policy } from "../runtime/policy/policy.ts";
import type { Scope } from "../runtime/scope.ts";
import { describeService } from "../runtime/stubs/describe_service.ts";
import type { Tool } from "../runtime/tool.ts";
import { clarifyTools } from "./clarify/mod.ts";
import { codeExecutionTools } from "./code_execution/mod.ts";
import type { Config } from "./config_schema.ts";
import { CallHistory } from "./debugging/call_history.ts";
import { debuggingTools } from "./debugging/mod.ts";
import { delegationTools } from "./delegation/mod.ts";
import { fileService } from "./file/file_service.ts";
import { type FileToolNeeds, fileTools } from "./file/mod.ts";
import { memoryTools } from "./memory/mod.ts";
import { moaTools } from "./moa/mod.ts";
import type { ToolsetName } from "./presets.ts";
import { rlTools } from "./rl/mod.ts";
import { sessionSearchTools } from "./session_search/mod.ts";
import { skillsTools } from "./skills/mod.ts";
import { terminalTools } from "./terminal/mod.ts";
import { todoTools } from "./todo/mod.ts";

interface Needs {
  config: Config;
  /** The host's environment, with the secrets of `.env`. */
  env: Readonly<Record<string, string>>;
  home: string;
  userHome: string;
  kernel: Kernel;
  policy: Policy;
  asker: Asker;
  openModel: OpenModel;
  batches(): Promise<Batches>;
  permissions(scope: Scope): Record<string, string[]>;
}

/** Registers the toolsets and services that come with Talaria, on the backends that the config chooses. */
export function registerBuiltins(needs: Needs): void {
  const { config, env, home, userHome, kernel, policy, asker, openModel, batches, permissions } = needs;
  const { registry, secrets, confinement, reaper, runner, dispatcher } = kernel;

  const history = new CallHistory(secrets);
  dispatcher.observers.add(history.observe);

  const fileNeeds: FileToolNeeds = {
    files: ({ scope, granted }) => confinedFiles(confinement, policy.permissions(scope), granted),
    search: ({ scope }) => ripgrepSearch({ reaper, exclude: policy.territory(scope.workspace).privatePaths }),
    home: userHome,
  };
  const backend = localTerminal({ reaper, env, passthrough: config.terminal.env_passthrough });

  const toolsets: Partial<Record<ToolsetName, Tool[]>> = {
    file: onBackend(config, fileTools(fileNeeds)),
    terminal: onBackend(config, terminalTools({ backend, config: config.terminal })),
    // Only models call this tool, and they are shown no secret.
    code_execution: codeExecutionTools({
      execute: async (script, { scope, signal }) =>
        secrets.mask(await runner.execute(script, { principal: scope.principal, scope, signal })),
    }),
    skills: skillsTools({ home }),
    todo: todoTools(),
    memory: memoryTools({ home, config: config.memory }),
    session_search: sessionSearchTools(kernel),
    clarify: clarifyTools(),
    delegation: delegationTools({ config: config.delegation, kernel, openModel, asker }),
    moa: moaTools({ config: config.moa, openModel, secrets }),
    rl: rlTools({ config: config.rl, home, kernel, batches }),
    debugging: debuggingTools({ history, permissions, rules: () => secrets.mask(policy.rules) }),
  };

  for (const [name, tools] of Object.entries(toolsets)) registry.add(name, tools);
  for (const service of [fileService(fileNeeds), describeService]) registry.services.set(service.name, service);
}

/** Whoever chose another backend did so to keep work off this machine, so local is never a fall-back. */
function onBackend({ terminal: { backend } }: Config, tools: Tool[]): Tool[] {
  if (backend === "local") return tools;

  const unavailable = `This version has no ${backend} backend. Set terminal.backend to local to work on this machine.`;
  return tools.map((tool) => ({ ...tool, unavailable }));
}
