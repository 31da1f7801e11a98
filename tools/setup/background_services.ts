import type { Messengers } from "../../backends/messaging/messengers.ts";
import type { OpenModel } from "../../runtime/apps/agent/model.ts";
import type { GatewayDeps } from "../../runtime/apps/chat/gateway_deps.ts";
import { startScheduler } from "../../runtime/apps/cron/scheduler.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import type { PromptHandler } from "../../runtime/policy/prompt.ts";
import type { MachineProvider } from "../../runtime/tool/machine_info.ts";
import type { EnabledTools } from "../../runtime/tool/scope.ts";
import { Owners } from "./owners.ts";
import type { Settings } from "./settings.ts";
import type { ToolChoice, ToolsetResolver } from "./toolset_resolver.ts";

interface Deps extends Settings {
  kernel: Kernel;
  onPrompt: PromptHandler;
  machines: MachineProvider;
  openModel: OpenModel;
  messengers: Messengers;
  toolsetResolver: ToolsetResolver;
  select(choice: ToolChoice): EnabledTools;
  enabled: EnabledTools;
  startChatGateway(deps: GatewayDeps): Promise<AsyncDisposable>;
}

/** Starts what a server does of its own accord: it fires jobs, and answers on Telegram. */
export async function startBackgroundServices(deps: Deps): Promise<AsyncDisposable> {
  const { config, env, kernel, machines, messengers } = deps;

  const owners = new Owners({
    ...deps,
    tokens: config.server.tokens,
    reuse: config.sandbox.reuse,
    pairings: kernel.pairings,
    machineFor: (...place) => machines.machineFor(...place),
  });
  const shared = { ...deps, agentConfig: config.agent, principalFor: owners.principalFor };
  const backgroundServices: AsyncDisposable[] = [];
  let approvalSeconds: number | undefined;

  if (env.TELEGRAM_BOT_TOKEN && config.server.telegram) {
    const { telegramPlatform } = await import("../../backends/messaging/telegram/chat_platform.ts");

    const platform = telegramPlatform(env, messengers);
    backgroundServices.push(
      await deps.startChatGateway({ ...shared, platform, principalOf: (account) => owners.ofAccount(account) }),
    );
    approvalSeconds = config.approvals.gateway_timeout;
  }

  backgroundServices.push(
    await startScheduler({
      ...shared,
      config: config.cron,
      approvalSeconds,
      deliver: (target, text, signal) => messengers.send(target, { text, attachments: [] }, signal),
    }),
  );
  return {
    [Symbol.asyncDispose]: async () =>
      void await Promise.all(backgroundServices.map((duty) => duty[Symbol.asyncDispose]())),
  };
}
