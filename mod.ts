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
import { resolveLinks } from "./backends/files/real_path.ts";
import { Gateway } from "./backends/gateway/gateway.ts";
import { Machines } from "./backends/machines.ts";
import { enabledServers } from "./backends/mcp/config.ts";
import { Messengers } from "./backends/messaging/messengers.ts";
import { modelOpener } from "./backends/model/mod.ts";
import manifest from "./deno.json" with { type: "json" };
import { createBridge } from "./rpc/bridge.ts";
import { HttpHost } from "./rpc/http_host.ts";
import type { Batches } from "./runtime/batch/batches.ts";
import { listTools, listToolsets, scriptToolSchemas, toolSchemas } from "./runtime/catalog.ts";
import { resolveHome } from "./runtime/config/home.ts";
import { loadConfig } from "./runtime/config/load_config.ts";
import { Kernel } from "./runtime/kernel.ts";
import { Lazy } from "./runtime/lazy.ts";
import type { NativeEngine } from "./runtime/native/native_engine.ts";
import type { Notice } from "./runtime/notice.ts";
import { LOCAL_OWNER } from "./runtime/owner_names.ts";
import { loadPlugins } from "./runtime/plugins/load_plugins.ts";
import type { Approve, Clarify } from "./runtime/policy/asker.ts";
import { setUpPolicy } from "./runtime/policy/set_up_policy.ts";
import { runsOf } from "./runtime/runs/runs.ts";
import type { Runtime } from "./runtime/runtime.ts";
import type { Language } from "./runtime/sandbox/frames.ts";
import { listOf, Scope } from "./runtime/scope.ts";
import type { Sites } from "./runtime/site.ts";
import type { Tool } from "./runtime/tool.ts";
import { resolveWorkspace } from "./runtime/workspace.ts";
import { appendToConfig, type ConfigInput, configSchema, secretsOf, withServersOf } from "./tools/config_schema.ts";
import { registerMcpServers } from "./tools/mcp/mod.ts";
import { Owners } from "./tools/owners.ts";
import { permissionsInForce } from "./tools/permissions_in_force.ts";
import { Platforms, type ToolChoice } from "./tools/platforms.ts";
import { BATCH_PLATFORM } from "./tools/presets.ts";

export { z } from "zod";
export { ConfigError } from "./runtime/config/config_error.ts";
export { defineTool } from "./runtime/tool.ts";
export { ToolError } from "./runtime/tool_error.ts";
export type { AgentEvent, Outcome } from "./runtime/agent/agent.ts";
export type { Message } from "./runtime/agent/message.ts";
export type { ModelChoice } from "./runtime/agent/model.ts";
export type { ModelTools } from "./runtime/agent/model_tools.ts";
export type { BatchOptions, TrajectoryOptions, WorkerOptions } from "./runtime/batch/options.ts";
export type { Row } from "./runtime/batch/row.ts";
export type { BatchSummary } from "./runtime/batch/statistics.ts";
export type { Trajectory } from "./runtime/batch/trajectory.ts";
export type { Chat, ChatOptions } from "./runtime/chats/chat.ts";
export type { ChatSummary } from "./runtime/chats/chat_store.ts";
export type { Pairing } from "./runtime/chats/pairings.ts";
export type { ToolInfo, ToolSchema, ToolsetInfo } from "./runtime/catalog.ts";
export type { Notice } from "./runtime/notice.ts";
export type { ApprovalRequest, Approve, Clarification, Clarify, Decision } from "./runtime/policy/asker.ts";
export type { Verdict } from "./runtime/policy/verdict.ts";
export type { RunResult } from "./runtime/runs/script.ts";
export type { RunDetail, RunPage, RunSummary } from "./runtime/runs/run_shapes.ts";
export type { Runs } from "./runtime/runs/runs.ts";
export type { ExecuteOptions, Runtime, ServeOptions, Server } from "./runtime/runtime.ts";
export type { Effect, Intent, Tool, ToolContext } from "./runtime/tool.ts";
export type { ErrorCode } from "./runtime/tool_error.ts";

/** The toolset of an embedder's own tools. */
const CUSTOM = "custom";

const nativeEngine: NativeEngine = {
  tool: "terminal",
  run: async (job, run) => (await import("./backends/native/run_native.ts")).runNative(job, run),
};

export interface RuntimeOptions {
  /** The folder that tools work in. By default, the current one. */
  workspace?: string;
  /** Holds `config.yaml`, `.env` and the store. By default `TALARIA_HOME`, or else `~/.talaria`. */
  home?: string;
  /** A config file to read in place of the home folder's. */
  configFile?: string;
  /** A desktop client's config file. Its MCP servers are added, and the rest of it is ignored. */
  serversFile?: string;
  /** Settings to lay over the config file. */
  config?: ConfigInput;
  /** The preset whose toolsets are enabled. By default, `hermes-cli`. */
  platform?: string;
  /** Toolsets, presets and tool names to enable in place of the platform's. */
  toolsets?: readonly string[];
  /** Your own tools, enabled beside the toolsets. They run in this process, trusted. */
  tools?: readonly Tool[];
  /** Answers when a call needs approval. Without it, such calls are denied, or over HTTP wait for a client. */
  approve?: Approve;
  /** Answers the `clarify` tool. Without it, that tool fails, or over HTTP waits for a client. */
  clarify?: Clarify;
  /** Let the background processes that `callTool` starts outlive the runtime, for a later one to find. */
  keepProcesses?: boolean;
  /** Start a sandbox for this language at once, and not when the first script needs it. */
  warm?: Language;
  /** Receives warnings and progress. By default, warnings go to stderr. */
  onNotice?: (notice: Notice) => void;
}

/** Makes a runtime, or throws a `ConfigError`. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const { platform, toolsets, tools = [], approve, clarify, onNotice: notify = printWarning } = options;

  const home = resolveHome(options.home);
  const workspace = await resolveWorkspace(options.workspace ?? ".");
  const ours = await loadConfig(configSchema, { home, file: options.configFile, overrides: options.config });
  const serversFile = resolve(options.serversFile ?? ours.file);
  const loaded = serversFile === ours.file ? ours : await withServersOf({ home, file: serversFile }, ours);
  const { config, env } = loaded;
  for (const message of loaded.warnings) notify({ level: "warning", message });

  const secrets = secretsOf(loaded);
  const cacheDir = resolveLinks(resolve(config.sandbox.cache_dir ?? join(home, "cache")));
  const userHome = env.HOME ?? "/";
  const landmarks = {
    home,
    alsoPrivate: [...new Set([loaded.file, serversFile]), cacheDir],
    userHome,
    realPath: resolveLinks,
  };
  const append = (key: string[], item: string) => appendToConfig({ home, file: options.configFile }, key, item);
  const { policy, gate, asker } = setUpPolicy({ config, landmarks, secrets, approve, clarify, notify, append });

  await using setUp = new AsyncDisposableStack();
  const platforms = new Platforms(config, notify);
  const { registry } = platforms;
  const siteOf: Sites["siteOf"] = (...place) => sites.siteOf(...place);
  const kernel: Kernel = setUp.use(
    new Kernel({
      config,
      home,
      siteOf,
      cacheDir,
      registry,
      gate,
      bridge: createBridge(),
      nativeEngine,
      secrets,
      notify,
    }),
  );
  const { runner, confinement } = kernel;

  // The tools load and build their schemas while the sandbox boots.
  if (options.warm) await kernel.sandboxes.warm(options.warm);
  const { registerBuiltins } = await import("./tools/builtin.ts");

  const sites = setUp.use(new Machines({ config: config.terminal, env, home, userHome, policy, kernel, notify }));
  const leftovers = setUp.use(new AsyncDisposableStack());

  const permissions = (scope: Scope) => permissionsInForce(scope, { policy, registry, plugins });
  const lazyBatches = setUp.use(new Lazy(loadBatches));
  const batches = () => lazyBatches.get();
  const gateway = new Gateway({ home, env, secrets });
  const openModel = modelOpener({ config: config.model, env, secrets, gateway });
  const messengers = new Messengers(env);
  registerBuiltins({
    config,
    env,
    home,
    notify,
    closing: leftovers,
    kernel,
    policy,
    asker,
    openModel,
    gateway,
    messengers,
    batches,
    permissions,
  });
  if (tools.length > 0) registry.add(CUSTOM, tools);
  const plugins = await loadPlugins({ home, config: config.plugins, env, registry, policy, confinement, notify });
  setUp.use(registerMcpServers({
    servers: enabledServers(config),
    configFile: serversFile,
    version: manifest.version,
    reaper: kernel.reaper,
    registry,
    env,
    workspace,
    secrets,
    notify,
  }));

  const select = (choice: ToolChoice) => platforms.select({ ...choice, plugins: plugins.map(({ name }) => name) });
  const extra = tools.length > 0 ? [CUSTOM] : [];
  const selection = select({ platform, toolsets, extra });
  const { reuse } = config.sandbox;
  const principal = {
    owner: LOCAL_OWNER,
    workspace,
    site: siteOf(LOCAL_OWNER, workspace),
    selection,
    reuse: reuse ?? true,
  };

  async function loadBatches(): Promise<Batches> {
    const { Batches } = await import("./runtime/batch/batches.ts");
    const isCeiling = platform !== undefined || toolsets !== undefined;
    const list = listOf(isCeiling ? selection : select({ platform: BATCH_PLATFORM, extra }));

    return new Batches({
      kernel,
      policy,
      sites,
      principal,
      asker,
      openModel,
      notify,
      toolsets: { list, isCeiling },
      select: (toolsets) => select({ toolsets }),
      openQueue: async (url) =>
        (await import("./backends/queue/bullmq_queue.ts")).openBullMqQueue(url, config.queue, notify),
    });
  }

  /** What a server does of its own accord. */
  async function startDuties(): Promise<AsyncDisposable> {
    const { pairings } = kernel;
    const { tokens } = config.server;
    const owners = new Owners({ tokens, reuse, pairings, platforms, select, siteOf, workspace, selection });
    const deliver = (target: string, text: string, signal: AbortSignal) =>
      messengers.send(target, { text, attachments: [] }, signal);

    const { principalFor } = owners;
    const needs = { agentConfig: config.agent, home, kernel, openModel, principalFor, notify };
    const duties: AsyncDisposable[] = [];
    let jobsAsker = asker;

    if (env.TELEGRAM_BOT_TOKEN && config.server.telegram) {
      const { telegramPlatform } = await import("./backends/messaging/telegram/chat_platform.ts");
      const { startChatGateway } = await import("./rpc/direct_messages/mod.ts");
      const { askerByMessage } = await import("./runtime/chats/asker_by_message.ts");

      const platform = telegramPlatform(env, messengers);
      duties.push(startChatGateway({ ...needs, platform, sites, principalOf: (account) => owners.ofAccount(account) }));
      jobsAsker = askerByMessage(kernel, asker, config.approvals.gateway_timeout, "a scheduled job");
    }

    const { startScheduler } = await import("./runtime/cron/scheduler.ts");
    duties.push(startScheduler({ ...needs, config: config.cron, asker: jobsAsker, deliver }));
    return {
      [Symbol.asyncDispose]: async () => void await Promise.all(duties.map((duty) => duty[Symbol.asyncDispose]())),
    };
  }

  // Disposal goes from the last of these to the first: stop listening, stop working, then let go of the rest.
  const directScope = setUp.use(
    new Scope({ ...principal, keepsProcesses: options.keepProcesses ? "always" : "runtime" }, asker),
  );
  setUp.use(runner);
  const http = setUp.use(
    new HttpHost(config.server, {
      kernel,
      workspace,
      selection,
      select,
      siteOf,
      reuse,
      notify,
      mainToken: env.TALARIA_TOKEN,
    }, startDuties),
  );

  const parts = setUp.move();
  let closing: Promise<void> | undefined;
  const close = () => closing ??= parts.disposeAsync();

  return {
    execute: ({ signal, onOutput, ...script }) => runner.execute(script, { principal, asker, signal, onOutput }),
    callTool: <Result>(name: string, args?: unknown, { signal }: { signal?: AbortSignal } = {}) =>
      runner.callTool(name, args, directScope, signal) as Promise<Result>,
    runs: runsOf(kernel, { principal, asker }),
    pairings: kernel.pairings,
    async chat(options = {}) {
      const { openChat } = await import("./runtime/chats/chat.ts");
      return openChat({ kernel, openModel, sites, config: config.agent, principal, asker }, options);
    },
    listChats: ({ limit = 20 } = {}) => kernel.chats.list(principal.owner, limit),
    async *trajectories(options) {
      yield* (await batches()).trajectories(options);
    },
    batch: async (options) => (await batches()).batch(options),
    work: async (options) => (await batches()).work(options),
    fetch: (request) => http.fetch(request),
    serve: (options) => http.serve(options),
    serveMcp: async ({ signal } = {}) =>
      (await import("./rpc/mcp/serve_stdio.ts")).serveMcpOnStdio(kernel, principal, signal),
    async modelTools() {
      const { modelTools } = await import("./runtime/agent/model_tools.ts");
      return modelTools(kernel, principal, asker);
    },
    discoverTools: ({ all = false } = {}) => registry.sources.discover(all ? registry.select(["all"]) : selection),
    listTools: ({ all = false } = {}) => listTools(registry, selection).filter((tool) => all || tool.enabled),
    listToolsets: () => listToolsets(registry, selection),
    toolSchemas: ({ forScripts = false } = {}) => forScripts ? scriptToolSchemas(selection) : toolSchemas(selection),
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
