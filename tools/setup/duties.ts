import type { Messengers } from "../../backends/messaging/messengers.ts";
import type { OpenModel } from "../../runtime/apps/agent/model.ts";
import type { GatewayNeeds } from "../../runtime/apps/chat/gateway_needs.ts";
import { startScheduler } from "../../runtime/apps/cron/scheduler.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import type { Asker } from "../../runtime/policy/asker.ts";
import type { Sites } from "../../runtime/tool/machine_info.ts";
import type { Selection } from "../../runtime/tool/scope.ts";
import { Owners } from "./owners.ts";
import type { Platforms, ToolChoice } from "./platforms.ts";
import type { Settings } from "./settings.ts";

interface Needs extends Settings {
  kernel: Kernel;
  asker: Asker;
  sites: Sites;
  openModel: OpenModel;
  messengers: Messengers;
  platforms: Platforms;
  select(choice: ToolChoice): Selection;
  selection: Selection;
  startChatGateway(needs: GatewayNeeds): Promise<AsyncDisposable>;
}

/** Starts what a server does of its own accord: it fires jobs, and answers on Telegram. */
export async function startDuties(needs: Needs): Promise<AsyncDisposable> {
  const { config, env, kernel, sites, messengers } = needs;

  const owners = new Owners({
    ...needs,
    tokens: config.server.tokens,
    reuse: config.sandbox.reuse,
    pairings: kernel.pairings,
    siteOf: (...place) => sites.siteOf(...place),
  });
  const shared = { ...needs, agentConfig: config.agent, principalFor: owners.principalFor };
  const duties: AsyncDisposable[] = [];
  let approvalSeconds: number | undefined;

  if (env.TELEGRAM_BOT_TOKEN && config.server.telegram) {
    const { telegramPlatform } = await import("../../backends/messaging/telegram/chat_platform.ts");

    const platform = telegramPlatform(env, messengers);
    duties.push(
      await needs.startChatGateway({ ...shared, platform, principalOf: (account) => owners.ofAccount(account) }),
    );
    approvalSeconds = config.approvals.gateway_timeout;
  }

  duties.push(
    await startScheduler({
      ...shared,
      config: config.cron,
      approvalSeconds,
      deliver: (target, text, signal) => messengers.send(target, { text, attachments: [] }, signal),
    }),
  );
  return {
    [Symbol.asyncDispose]: async () => void await Promise.all(duties.map((duty) => duty[Symbol.asyncDispose]())),
  };
}
