import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Transport } from "@modelcontextprotocol/client";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { Reaper } from "../../runtime/process/reaper.ts";
import { commandEnvironment } from "../machine/shell/command_environment.ts";
import type { McpServerConfig } from "./config.ts";
import { httpTransport } from "./http_transport.ts";
import { ProgramTransport } from "./program_transport.ts";

export interface TransportDeps {
  config: McpServerConfig;
  env: Environment;
  /** Set for the server, beside what its config says. */
  marks: Readonly<Record<string, string>>;
  workspace: string;
  reaper: Reaper;
}

export interface OpenTransport {
  transport: Transport;
  /** The end of what a program has written to stderr. */
  lastWords(): string;
  /** Ends it at once. `transport.close` gives a program seconds to end by itself. */
  kill(): void;
}

export function openTransport(deps: TransportDeps): OpenTransport {
  const { command, url } = deps.config;
  if (command !== undefined) return overStdio(command, deps);

  if (url === undefined) throw new Error("It has neither a command nor a url.");
  return { transport: httpTransport(url, deps.config), lastWords: () => "", kill() {} };
}

function overStdio(command: string, { config, env, marks, workspace, reaper }: TransportDeps): OpenTransport {
  const cwd = resolve(workspace, config.cwd ?? ".");
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`Its cwd, ${cwd}, is not a folder.`);

  const transport = new ProgramTransport({
    command,
    args: config.args,
    cwd,
    env: { ...commandEnvironment(env, []), ...marks, ...config.env },
  }, reaper);

  return { transport, lastWords: () => transport.stderr.trim(), kill: () => transport.kill() };
}
