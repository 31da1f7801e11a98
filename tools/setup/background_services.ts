import { resolve } from "node:path";
import { resolveLinks } from "../../backends/machine/files/real_path.ts";
import type { Messengers } from "../../backends/messaging/messengers.ts";
import type { Agent } from "../../runtime/apps/agent/agent.ts";
import type { OpenModel } from "../../runtime/apps/agent/model.ts";
import type { GatewayDeps } from "../../runtime/apps/chat/chat_platform.ts";
import type { ChatStore } from "../../runtime/apps/chat/chat_store.ts";
import type { Pairings } from "../../runtime/apps/chat/pairings.ts";
import { startScheduler } from "../../runtime/apps/cron/scheduler.ts";
import { ownWorkspace } from "../../runtime/config/folders.ts";
import type { ServerConfig } from "../../runtime/config/server_config.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import type { MachineFor } from "../../runtime/tool/machine_info.ts";
import { folderNameOf } from "../../runtime/tool/owner_data.ts";
import type { PromptHandler } from "../../runtime/tool/prompt.ts";
import { SAFE } from "../../runtime/tool/registry.ts";
import { type EnabledTools, listOf, type Principal } from "../../runtime/tool/scope.ts";
import { LOCAL_OWNER, MAIN_TOKEN_OWNER, type PrincipalFor, tokenOwner } from "../../runtime/tool/stored_principal.ts";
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
  const { server: { tokens, telegram }, agent: agentConfig } = config;

  const owners = new Owners({ tokens, pairings, toolsetResolver, select, machineFor, home, workspace, enabled });
  const { principalFor } = owners;
  const services: AsyncDisposable[] = [];
  let approvalSeconds: number | undefined;

  if (env.TELEGRAM_BOT_TOKEN && telegram) {
    const { telegramPlatform } = await import("../../backends/messaging/telegram/chat_platform.ts");

    // A prompt that an earlier process left open is shown again before any call is made.
    kernel.envFiles.refresh(workspace);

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

interface OwnersDeps extends Pick<Deps, "pairings" | "toolsetResolver" | "select" | "machineFor"> {
  tokens: ServerConfig["tokens"];
  home: string;
  /** The runtime's workspace and tools, which the server's main token also has. */
  workspace: string;
  enabled: EnabledTools;
}

/** Works out what each owner may do now, which may be less than when its work was stored. */
class Owners {
  readonly #deps: OwnersDeps;
  readonly #choices = new Map<string, EnabledTools>();

  constructor(deps: OwnersDeps) {
    this.#deps = deps;
  }

  principalFor: PrincipalFor = ({ owner, workspace: stored, backend, toolsets }) => {
    const { toolsetResolver, machineFor, pairings } = this.#deps;

    const ceiling = owner === LOCAL_OWNER ? toolsetResolver.permitted(toolsets) : this.#enabledToolsOf(owner);
    if (!ceiling) return undefined;

    const enabled = toolsetResolver.registry.narrow(ceiling, toolsets);
    const workspace = this.#tokenWorkspaceOf(owner) ?? stored;
    const origin = pairings.has(owner) ? owner : undefined;
    return { owner, workspace, machine: machineFor(owner, workspace, backend), enabled, origin };
  };

  /** The principal of a paired account, such as `telegram:42`. If the server is `safe`, so are its chats. */
  ofAccount(account: string): Principal {
    const { workspace, machineFor, toolsetResolver, enabled: own } = this.#deps;

    const preset = this.#chosen({ platform: `hermes-${account.split(":")[0]}` });
    const enabled = own.safe ? toolsetResolver.registry.narrow(preset, [...listOf(preset), SAFE]) : preset;
    const machine = machineFor(account, workspace);
    return { owner: account, workspace, machine, enabled, origin: account };
  }

  #enabledToolsOf(owner: string): EnabledTools | undefined {
    const { pairings, enabled } = this.#deps;
    if (owner === MAIN_TOKEN_OWNER) return enabled;
    if (pairings.has(owner)) return this.ofAccount(owner).enabled;

    const token = this.#tokenOf(owner);
    return token && this.#chosen({ platform: token.preset, toolsets: token.toolsets });
  }

  /** A token's stored work follows it to its present workspace, since the old one may be someone else's. */
  #tokenWorkspaceOf(owner: string): string | undefined {
    const token = this.#tokenOf(owner);
    if (!token) return undefined;
    return token.workspace
      ? resolveLinks(resolve(token.workspace))
      : ownWorkspace(this.#deps.home, folderNameOf(owner));
  }

  #tokenOf(owner: string): ServerConfig["tokens"][string] | undefined {
    return Object.entries(this.#deps.tokens).find(([name]) => tokenOwner(name) === owner)?.[1];
  }

  /** Cached, because each selection repeats the config's warnings. */
  #chosen(choice: ToolChoice): EnabledTools {
    return this.#choices.getOrInsertComputed(JSON.stringify(choice), () => this.#deps.select(choice));
  }
}
