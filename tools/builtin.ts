import { localFiles } from "../backends/files/local_files.ts";
import { ripgrepSearch } from "../backends/files/ripgrep_search.ts";
import { localTerminal } from "../backends/terminal/local_terminal.ts";
import type { Reaper } from "../runtime/reaper.ts";
import type { Runner } from "../runtime/runs/runner.ts";
import type { Tool } from "../runtime/tool.ts";
import { codeExecutionTools } from "./code_execution/mod.ts";
import type { Config } from "./config_schema.ts";
import { fileTools } from "./file/mod.ts";
import type { ToolsetName } from "./presets.ts";
import { terminalTools } from "./terminal/mod.ts";

interface Needs {
  config: Config;
  home: string;
  /** The host's environment, with the secrets of `.env`. */
  env: Readonly<Record<string, string>>;
  reaper: Reaper;
  runner: Runner;
}

/** The toolsets that come with Talaria, on the backends that the config chooses. */
export function builtinToolsets({ config, home, env, reaper, runner }: Needs): Partial<Record<ToolsetName, Tool[]>> {
  const backend = localTerminal({ reaper, env, passthrough: config.terminal.env_passthrough });
  const search = ripgrepSearch({ reaper, exclude: [home] });

  return {
    file: onBackend(config, fileTools({ files: () => localFiles, search, home: backend.home })),
    terminal: onBackend(config, terminalTools({ backend, config: config.terminal })),
    code_execution: codeExecutionTools({ execute: (script, context) => runner.execute(script, context) }),
  };
}

/** Whoever chose another backend did so to keep work off this machine, so local is never a fall-back. */
function onBackend({ terminal: { backend } }: Config, tools: Tool[]): Tool[] {
  if (backend === "local") return tools;

  const unavailable = `This version has no ${backend} backend. Set terminal.backend to local to work on this machine.`;
  return tools.map((tool) => ({ ...tool, unavailable }));
}
