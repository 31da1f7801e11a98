import type { Messengers } from "../../backends/messaging/messengers.ts";
import type { Agent } from "../../runtime/apps/agent/agent.ts";
import type { OpenModel } from "../../runtime/apps/agent/model.ts";
import type { ChatStore } from "../../runtime/apps/chat/chat_store.ts";
import type { GatewayDeps } from "../../runtime/apps/chat/gateway_deps.ts";
import type { Pairings } from "../../runtime/apps/chat/pairings.ts";
import { startScheduler } from "../../runtime/apps/cron/scheduler.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import type { MachineFor } from "../../runtime/tool/machine_info.ts";
import type { PromptHandler } from "../../runtime/tool/prompt.ts";
import type { EnabledTools } from "../../runtime/tool/scope.ts";
import { Owners } from "./owners.ts";
import type { Settings } from "./settings.ts";
import type { ToolChoice, ToolsetResolver } from "./toolset_resolver.ts";

interface Deps extends Pick<Settings, "config" | "env" | "home" | "workspace" | "notify"> {
  kernel: Kernel;
  agent: Agent;
  chats: ChatStore;
  pairings: Pairings;
  onPrompt: PromptHandler;
  machineFor: MachineFor;
  openModel: OpenModel;
  messengers: Messengers;
  toolsetResolver: ToolsetResolver;
  select(choice: ToolChoice): EnabledTools;
  enabled: EnabledTools;
  startChatGateway(deps: GatewayDeps): Promise<AsyncDisposable>;
}

/** Starts what a server does without being asked: it fires scheduled jobs, and answers on Telegram. */
export async function startBackgroundServices(deps: Deps): Promise<AsyncDisposable> {
  const { config, env, home, workspace, notify, kernel, agent, chats, pairings, onPrompt, machineFor } = deps;
  const { openModel, messengers, toolsetResolver, select, enabled, startChatGateway } = deps;
  const { server: { tokens, telegram }, sandbox: { reuse }, agent: agentConfig } = config;

  const owners = new Owners({ tokens, reuse, pairings, toolsetResolver, select, machineFor, workspace, enabled });
  const { principalFor } = owners;
  const services: AsyncDisposable[] = [];
  let approvalSeconds: number | undefined;

  if (env.TELEGRAM_BOT_TOKEN && telegram) {
    const { telegramPlatform } = await import("../../backends/messaging/telegram/chat_platform.ts");

    const gateway = await startChatGateway({
      platform: telegramPlatform(env, messengers),
      home,
      kernel,
      agent,
      agentConfig,
      chats,
      pairings,
      openModel,
      machineFor,
      principalFor,
      principalOf: (account) => owners.ofAccount(account),
      notify,
    });
    services.push(gateway);
    approvalSeconds = config.approvals.gateway_timeout;
  }

  const scheduler = await startScheduler({
    config: config.cron,
    home,
    kernel,
    agent,
    agentConfig,
    pairings,
    openModel,
    principalFor,
    onPrompt,
    approvalSeconds,
    store: kernel.store,
    sendText: (target, text, signal) => messengers.send(target, { text, attachments: [] }, signal),
    notify,
  });
  services.push(scheduler);

  return {
    async [Symbol.asyncDispose]() {
      await Promise.all(services.map((service) => service[Symbol.asyncDispose]()));
    },
  };
}
