import type { Kernel } from "../../kernel.ts";
import type { Notify } from "../../lib/notice.ts";
import type { MachineFor } from "../../tool/machine_info.ts";
import type { Principal } from "../../tool/scope.ts";
import type { PrincipalFor } from "../../tool/stored_principal.ts";
import type { Agent } from "../agent/agent.ts";
import type { AgentConfig } from "../agent/config.ts";
import type { OpenModel } from "../agent/model.ts";
import type { ChatPlatform } from "./chat_platform.ts";
import type { ChatStore } from "./chat_store.ts";
import type { Pairings } from "./pairings.ts";

/** What it takes to let a platform's paired accounts chat and approve. */
export interface GatewayDeps {
  platform: ChatPlatform;
  home: string;
  kernel: Kernel;
  agent: Agent;
  chats: ChatStore;
  pairings: Pairings;
  openModel: OpenModel;
  machineFor: MachineFor;
  agentConfig: AgentConfig;
  /** What a paired account may do. */
  principalOf(account: string): Principal;
  principalFor: PrincipalFor;
  notify: Notify;
}
