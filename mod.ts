/**
 * Talaria runs a script in a sandbox, and lets it reach the world only by calling tools.
 *
 * ```ts
 * await using runtime = await createRuntime({ toolsets: ["file"] });
 * const { result } = await runtime.execute({ code: 'len(tools.list_files()["entries"])' });
 * ```
 *
 * @module
 */

import { join, resolve } from "node:path";
import { realPath } from "./backends/files/real_path.ts";
import { createBridge } from "./rpc/bridge.ts";
import { listTools, listToolsets, toolSchemas } from "./runtime/catalog.ts";
import { resolveHome } from "./runtime/config/home.ts";
import { loadConfig } from "./runtime/config/load_config.ts";
import { Confinement } from "./runtime/confined/confinement.ts";
import { Dispatcher } from "./runtime/dispatch.ts";
import type { Notice } from "./runtime/notice.ts";
import { loadPlugins } from "./runtime/plugins/load_plugins.ts";
import type { Approve } from "./runtime/policy/asker.ts";
import { setUpPolicy } from "./runtime/policy/set_up_policy.ts";
import { Reaper } from "./runtime/reaper.ts";
import { Runner } from "./runtime/runs/runner.ts";
import type { Runtime } from "./runtime/runtime.ts";
import { Sandboxes } from "./runtime/sandbox/sandboxes.ts";
import { Scope } from "./runtime/scope.ts";
import { Secrets } from "./runtime/secrets.ts";
import { Store } from "./runtime/store/store.ts";
import type { Tool } from "./runtime/tool.ts";
import { resolveWorkspace } from "./runtime/workspace.ts";
import { builtinToolsets } from "./tools/builtin.ts";
import { appendToConfig, type ConfigInput, configSchema } from "./tools/config_schema.ts";
import { CallHistory } from "./tools/debugging/call_history.ts";
import { permissionsInForce } from "./tools/permissions_in_force.ts";
import { Platforms } from "./tools/platforms.ts";

export { z } from "zod";
export { ConfigError } from "./runtime/config/config_error.ts";
export { defineTool } from "./runtime/tool.ts";
export { ToolError } from "./runtime/tool_error.ts";
export type { ToolInfo, ToolSchema, ToolsetInfo } from "./runtime/catalog.ts";
export type { Notice } from "./runtime/notice.ts";
export type { ApprovalRequest, Approve, Decision } from "./runtime/policy/asker.ts";
export type { Verdict } from "./runtime/policy/verdict.ts";
export type { RunResult } from "./runtime/runs/script.ts";
export type { ExecuteOptions, Runtime } from "./runtime/runtime.ts";
export type { Effect, Intent, Tool, ToolContext } from "./runtime/tool.ts";
export type { ErrorCode } from "./runtime/tool_error.ts";

export interface RuntimeOptions {
  /** The folder that tools work in. By default, the current one. */
  workspace?: string;
  /** Holds `config.yaml`, `.env` and the store. By default `TALARIA_HOME`, or else `~/.talaria`. */
  home?: string;
  /** A config file to read in place of the home folder's. */
  configFile?: string;
  /** Settings to lay over the config file. */
  config?: ConfigInput;
  /** The preset whose toolsets are enabled. By default, `hermes-cli`. */
  platform?: string;
  /** Toolsets, presets and tool names to enable in place of the platform's. */
  toolsets?: readonly string[];
  /** Your own tools, enabled beside the toolsets. They run in this process, trusted. */
  tools?: readonly Tool[];
  /** Answers when a call needs approval. Without it, such calls are denied. */
  approve?: Approve;
  /** Receives warnings and progress. By default, warnings go to stderr. */
  onNotice?: (notice: Notice) => void;
}

/** Makes a runtime, or throws a `ConfigError`. Sandboxes start when the first script needs them. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const { platform, toolsets, tools = [], approve, onNotice: notify = printWarning } = options;

  const home = resolveHome(options.home);
  const workspace = await resolveWorkspace(options.workspace ?? ".");
  const loaded = await loadConfig(configSchema, { home, file: options.configFile, overrides: options.config });
  const { config, env } = loaded;
  for (const message of loaded.warnings) notify({ level: "warning", message });

  const passed = [...config.terminal.env_passthrough, ...Object.values(config.plugins.env).flat()];
  const secrets = new Secrets({ ...loaded, passed });
  const cacheDir = resolve(config.sandbox.cache_dir ?? join(home, "cache"));
  const userHome = env.HOME ?? "/";
  const landmarks = { home, alsoPrivate: [loaded.file, cacheDir], userHome, realPath };
  const append = (key: string[], item: string) => appendToConfig({ home, file: options.configFile }, key, item);
  const { policy, gate, asker } = setUpPolicy({ config, landmarks, secrets, approve, notify, append });

  await using setUp = new AsyncDisposableStack();
  const store = setUp.use(new Store(home));
  const reaper = setUp.use(new Reaper());
  const confinement = setUp.use(new Confinement(cacheDir, reaper));
  const sandboxes = setUp.use(new Sandboxes({ config: config.sandbox, cacheDir, reaper, notify }));

  const platforms = new Platforms(config, notify);
  const { registry } = platforms;
  const history = new CallHistory(secrets);
  const dispatcher = new Dispatcher(registry, gate, history.observe);
  const runner = new Runner({ config: config.code_execution, sandboxes, bridge: createBridge(), dispatcher }, store);

  const permissions = (scope: Scope) => permissionsInForce(scope, { policy, registry, plugins });
  const needs = { config, env, userHome, secrets, policy, confinement, reaper, runner, history, permissions };
  for (const [name, members] of Object.entries(builtinToolsets(needs))) registry.add(name, members);
  if (tools.length > 0) registry.add("custom", tools);
  const plugins = await loadPlugins({ home, config: config.plugins, env, registry, policy, confinement, notify });

  const selection = platforms.select({ platform, toolsets, extra: tools, plugins: plugins.map(({ name }) => name) });
  const directScope = setUp.use(new Scope(workspace, selection, asker));
  setUp.use(runner);

  const parts = setUp.move();
  const close = () => parts.disposeAsync();

  return {
    async execute({ signal, onOutput, ...script }) {
      await using scope = new Scope(workspace, selection, asker);
      return await runner.execute(script, { scope, signal, onOutput });
    },
    async callTool<Result>(name: string, args?: unknown, { signal }: { signal?: AbortSignal } = {}) {
      return await runner.callTool(name, args, { scope: directScope, signal }) as Result;
    },
    listTools: ({ all = false } = {}) => listTools(registry, selection).filter((tool) => all || tool.enabled),
    listToolsets: () => listToolsets(registry, selection),
    toolSchemas: () => toolSchemas(selection),
    checkCommand: (command) => policy.checkCommand(command, directScope),
    permissions: () => permissions(directScope),
    mask: (value) => secrets.mask(value),
    close,
    [Symbol.asyncDispose]: close,
  };
}

function printWarning({ level, message }: Notice): void {
  if (level === "warning") console.warn(`talaria: ${message}`);
}
