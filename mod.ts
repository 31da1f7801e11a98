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

import { webhookTransport } from "./backends/http/webhook_transport.ts";
import { ProcessFileService } from "./backends/machine/files/host/file_service.ts";
import { Machines } from "./backends/machine/machines.ts";
import { enabledServers } from "./backends/mcp/config.ts";
import { Messengers } from "./backends/messaging/messengers.ts";
import { modelOpener } from "./backends/model/mod.ts";
import { ToolGateway } from "./backends/tool_gateway/gateway.ts";
import { openTracer } from "./backends/tracing/mod.ts";
import manifest from "./deno.json" with { type: "json" };
import { createBridge } from "./rpc/bridge.ts";
import { HttpHost } from "./rpc/http/http_host.ts";
import { Agent } from "./runtime/apps/agent/agent.ts";
import type { Batches } from "./runtime/apps/batch/batches.ts";
import { ChatStore } from "./runtime/apps/chat/chat_store.ts";
import { Pairings } from "./runtime/apps/chat/pairings.ts";
import { ownWorkspace } from "./runtime/config/folders.ts";
import { fetchBase, fetchExtra, loadNpmBundler } from "./runtime/extras/mod.ts";
import { Kernel } from "./runtime/kernel.ts";
import { Lazy } from "./runtime/lib/async.ts";
import { printWarning } from "./runtime/lib/notice.ts";
import { loadPlugins, pluginNames } from "./runtime/plugins/load_plugins.ts";
import { setUpPolicy } from "./runtime/policy/set_up_policy.ts";
import { invocationIn } from "./runtime/runs/invocation.ts";
import { createRuns } from "./runtime/runs/runs.ts";
import type { Runtime } from "./runtime/runtime.ts";
import { headStartIn } from "./runtime/sandbox/head_start.ts";
import { listTools, listToolsets, scriptToolSchemas, toolSchemas } from "./runtime/tool/catalog.ts";
import type { MachineFor } from "./runtime/tool/machine_info.ts";
import { Scope } from "./runtime/tool/scope.ts";
import { LOCAL_OWNER } from "./runtime/tool/stored_principal.ts";
import { registerMcpServers } from "./tools/mcp/mod.ts";
import { API_PLATFORM } from "./tools/presets.ts";
import { batchMembers, loadBatches } from "./tools/setup/batches.ts";
import { MIGRATIONS } from "./tools/setup/migrations.ts";
import { permissionsInForce } from "./tools/setup/permissions_in_force.ts";
import { checkOptionNames, type RuntimeOptions } from "./tools/setup/runtime_options.ts";
import { loadSettings } from "./tools/setup/settings.ts";
import { type ToolChoice, ToolsetResolver } from "./tools/setup/toolset_resolver.ts";

export { z } from "zod";
export { ConfigError } from "./runtime/config/config_error.ts";
export { ToolError } from "./runtime/lib/errors.ts";
export { defineUserTool as defineTool } from "./runtime/tool/user_tool.ts";
export type { AgentEvent, CompactionOutcome, Outcome } from "./runtime/apps/agent/agent.ts";
export type { Message } from "./runtime/apps/agent/message.ts";
export type { ModelChoice } from "./runtime/apps/agent/model.ts";
export type { ModelTools } from "./runtime/apps/agent/model_tools.ts";
export type { BatchOptions, TrajectoryOptions, WorkerOptions } from "./runtime/apps/batch/options.ts";
export type { Row } from "./runtime/apps/batch/dataset/row.ts";
export type { RowSetup, SetupRow } from "./runtime/apps/batch/episode/row_setup.ts";
export type { EpisodeOptions, EpisodeReply, TrainingEpisode } from "./runtime/apps/batch/episode/step_requests.ts";
export type { ExportOptions, ExportSummary } from "./runtime/apps/batch/results/export.ts";
export type { BatchSummary } from "./runtime/apps/batch/output/statistics.ts";
export type { HfTrajectory, Trajectory } from "./runtime/apps/batch/output/trajectory.ts";
export type { BatchResults } from "./runtime/apps/batch/results/batch_results.ts";
export type { RowOptions as BatchRowOptions } from "./runtime/apps/batch/results/options.ts";
export type { BatchComparison, BatchConversation, BatchReport } from "./runtime/apps/batch/results/shapes.ts";
export type { RescoreOptions, RescoreSummary } from "./runtime/apps/batch/results/rescore.ts";
export type { ScoreFunction } from "./runtime/apps/batch/episode/score_function.ts";
export type { Chat, ChatOptions } from "./runtime/apps/chat/chat.ts";
export type { ChatSummary } from "./runtime/apps/chat/chat_store.ts";
export type { Pairing } from "./runtime/apps/chat/pairings.ts";
export type { ToolInfo, ToolsetInfo } from "./runtime/tool/catalog.ts";
export type { Effect } from "./runtime/process/effects.ts";
export type { Notice } from "./runtime/lib/notice.ts";
export type { ApprovalRequest, Approve, Clarification, Clarify, Decision } from "./runtime/tool/prompt.ts";
export type { Verdict } from "./runtime/policy/verdict.ts";
export type { FileChange, RunDiff, RunUndo } from "./runtime/runs/file_changes.ts";
export type { Display, RunResult } from "./runtime/runs/script.ts";
export type { RunDetail, RunPage, RunSummary } from "./runtime/runs/run_schemas.ts";
export type { Runs } from "./runtime/runs/runs.ts";
export type { ExecuteOptions, Runtime, ServeOptions, Server } from "./runtime/runtime.ts";
export type { RuntimeOptions } from "./tools/setup/runtime_options.ts";
export type { ErrorCode } from "./runtime/lib/errors.ts";
export type {
  ToolSchema,
  UserIntent as Intent,
  UserTool as Tool,
  UserToolContext as ToolContext,
} from "./runtime/tool/user_tool.ts";

/** The toolset that holds the embedder's own tools. */
const CUSTOM = "custom";
const SANDBOX_OFF = { active: false, summary: "terminal.local.sandbox is false", lacks: [] };

/** Makes a runtime, or throws a `ConfigError`. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  checkOptionNames(options);
  const { platform, toolsets, tools = [], approve, clarify, onNotice: notify = printWarning } = options;
  await fetchBase(notify);
  const settings = await loadSettings(options, notify);
  const { config, env, secrets, home, userHome, workspace, cacheDir, protectedPaths, append } = settings;
  const policyDeps = { config, protectedPaths, secrets, approve, clarify, notify, append };
  const { policy, gate, onPrompt, judgeSearch } = setUpPolicy(policyDeps);
  const toolsetResolver = new ToolsetResolver(config, notify);
  const { registry } = toolsetResolver;

  // Parts are disposed of in reverse order: on close, or at once if a later step throws.
  await using parts = new AsyncDisposableStack();
  const tracer = parts.use(await openTracer(env, manifest.version, notify));

  // The kernel. The file service and the machines start their processes through it, hence the two forward references.
  const machineFor: MachineFor = (owner, workspace, backend) => machines.machineFor(owner, workspace, backend);
  const fileService = new ProcessFileService({ config: config.journal, policy, confinement: () => kernel.confinement });
  const kernel: Kernel = parts.use(
    new Kernel({
      config,
      home,
      cacheDir,
      timeZone: env.TZ,
      headStart: headStartIn(options, cacheDir),
      migrations: MIGRATIONS,
      registry,
      toolNames: { runScript: "execute_code", writeFile: "write_file" },
      gate,
      bridge: createBridge(),
      nativeEngine: {
        tool: "terminal",
        run: async (job, run) => (await import("./tools/terminal/run_native.ts")).runNativeInSandbox(job, run, notify),
      },
      loadNpmBundler,
      files: fileService,
      findProgram: (name) => policy.findTrustedProgram(name, workspace, env),
      machineOfRun: (owner, workspace, backend = "local") => machineFor(owner, workspace, backend),
      secrets,
      notify,
      tracer,
    }),
  );
  const { store, runner, confinement, reaper } = kernel;

  // The tools load and build their schemas while the sandbox boots.
  if (options.warm) await kernel.sandboxes.warm(options.warm);
  const { registerBuiltins } = await import("./tools/builtin.ts");

  // The backends.
  const folders = { home, userHome, cacheDir, workspace };
  const machines = parts.use(
    new Machines({ config: config.terminal, env, ...folders, policy, fileService, kernel, notify }),
  );
  await kernel.changes.recover();
  const gateway = new ToolGateway({ home, env, secrets });
  const openModel = modelOpener({ config: config.model, env, secrets, gateway, notify, tracer });
  const messengers = new Messengers(env, notify);
  const toolResources = parts.use(new AsyncDisposableStack());

  // The apps.
  const agent = new Agent(kernel, config, { home, openModel });
  const chats = new ChatStore(store, secrets);
  const pairings = new Pairings(store);
  const lazyBatches = parts.use(new Lazy((): Promise<Batches> => loadBatches({ ...batchDeps, environment: options })));
  const batches = () => lazyBatches.get();

  // The tools: built-in ones, the embedder's, plugins and MCP servers.
  const permissions = (scope: Scope) => permissionsInForce(scope, { policy, registry, plugins });
  registerBuiltins({
    config,
    env,
    home,
    notify,
    closing: toolResources,
    kernel,
    agent,
    chats,
    policy,
    judgeSearch,
    onPrompt,
    openModel,
    gateway,
    messengers,
    batches,
    permissions,
  });
  if (tools.length > 0) registry.add(CUSTOM, tools);
  const plugins = await loadPlugins({ config: config.plugins, home, env, registry, policy, confinement, notify });
  parts.use(registerMcpServers({
    servers: enabledServers(config),
    disabledTools: config.agent.disabled_toolsets,
    configFile: settings.serversFile,
    security: config.security,
    home,
    userHome,
    version: manifest.version,
    workspace,
    env,
    secrets,
    reaper,
    registry,
    notify,
  }));
  toolsetResolver.checkConfig(await pluginNames(home));

  // The embedder, as a principal.
  const select = (choice: ToolChoice) =>
    toolsetResolver.select({ ...choice, plugins: plugins.map(({ name }) => name) });
  const extra = tools.length > 0 ? [CUSTOM] : [];
  const choice = { platform, toolsets, extra };
  const enabled = select(choice);
  const machine = machineFor(LOCAL_OWNER, workspace);
  const principal = { owner: LOCAL_OWNER, workspace, machine, enabled };
  const directScope = parts.use(
    new Scope({ ...principal, keepsProcesses: options.keepProcesses ? "always" : "runtime" }, onPrompt),
  );
  const batchDeps = { config, kernel, agent, policy, machines, principal, onPrompt, openModel, notify, choice, select };

  // These come last so that closing first stops listening, then stops the runs, and only then frees what they use.
  parts.use(runner);
  const main = { workspace, enabled: registry.limitTo(API_PLATFORM, enabled), mainToken: env.TALARIA_TOKEN };
  const api = { ...main, kernel, agent, home, select, machines, batches, notify };
  const hooks = { mainWebhookSecret: env.TALARIA_WEBHOOK_SECRET, webhookTransport: webhookTransport(config.security) };
  const http = parts.use(new HttpHost(config.server, { ...api, ...hooks }, startBackgroundServices));

  async function startBackgroundServices(): Promise<AsyncDisposable> {
    return await (await import("./tools/setup/background_services.ts")).startBackgroundServices({
      config,
      env,
      home,
      workspace,
      notify,
      kernel,
      agent,
      chats,
      pairings,
      onPrompt,
      machineFor,
      openModel,
      messengers,
      toolsetResolver,
      select,
      enabled,
      startChatGateway: async (deps) => (await import("./rpc/chat/mod.ts")).startChatGateway(deps),
    });
  }

  const owned = parts.move();
  let closing: Promise<void> | undefined;
  const close = () => closing ??= owned.disposeAsync();

  return {
    execute: ({ signal, onOutput, ...script }) =>
      runner.execute(script, { principal, onPrompt, signal, onOutput, invocation: invocationIn(script) }),
    callTool: <Result>(name: string, args?: unknown, { signal }: { signal?: AbortSignal } = {}) =>
      runner.callTool(name, args, directScope, signal) as Promise<Result>,
    runs: createRuns(kernel, { principal, onPrompt }),
    pairings,
    async chat(options = {}) {
      const { openChat } = await import("./runtime/apps/chat/chat.ts");
      return openChat({ config: config.agent, agent, chats, openModel, machineFor, principal, onPrompt }, options);
    },
    listChats: ({ limit = 20 } = {}) => chats.list(principal.owner, limit),
    ...batchMembers({ kernel, batches, notify }),
    fetch: (request) => http.fetch(request),
    serve: (options) => http.serve(options),
    async serveMcp({ signal } = {}) {
      const folder = options.workspace === undefined ? ownWorkspace(home, "mcp") : workspace;
      const client = { ...principal, workspace: folder, machine: machineFor(LOCAL_OWNER, folder) };
      await fetchExtra("mcp-server", notify);
      await (await import("./rpc/mcp/serve_stdio.ts")).serveMcpOnStdio(kernel, agent, client, signal);
    },
    async modelTools() {
      await fetchExtra("ai-sdk", notify);
      return (await import("./runtime/apps/agent/model_tools.ts")).modelTools(kernel, agent, principal, onPrompt);
    },
    discoverTools: ({ all = false } = {}) => registry.sources.discover(all ? registry.select(["all"]) : enabled),
    listTools: ({ all = false } = {}) => listTools(registry, enabled).filter((tool) => all || tool.enabled),
    listToolsets: () => listToolsets(registry, enabled),
    toolSchemas: ({ forScripts = false } = {}) => forScripts ? scriptToolSchemas(enabled) : toolSchemas(enabled),
    checkCommand: (command) => policy.checkCommand(command, directScope),
    permissions: () => permissions(directScope),
    commandSandbox: async () => machine.remote ? undefined : await machine.sandbox?.status() ?? SANDBOX_OFF,
    mask: (value) => kernel.envFiles.mask(value, workspace),
    close,
    [Symbol.asyncDispose]: close,
  };
}
