import type { Pairings } from "../../runtime/apps/chat/pairings.ts";
import type { ServerConfig } from "../../runtime/config/server_config.ts";
import type { MachineFor } from "../../runtime/tool/machine_info.ts";
import { SAFE } from "../../runtime/tool/registry.ts";
import { type EnabledTools, listOf, type Principal } from "../../runtime/tool/scope.ts";
import { LOCAL_OWNER, MAIN_TOKEN_OWNER, type PrincipalFor, tokenOwner } from "../../runtime/tool/stored_principal.ts";
import type { ToolChoice, ToolsetResolver } from "./toolset_resolver.ts";

interface Deps {
  tokens: ServerConfig["tokens"];
  /** `sandbox.reuse`, if it is set. */
  reuse?: boolean;
  pairings: Pairings;
  toolsetResolver: ToolsetResolver;
  select(choice: ToolChoice): EnabledTools;
  machineFor: MachineFor;
  /** The runtime's own, which are a server's main token's too. */
  workspace: string;
  enabled: EnabledTools;
}

/** What each owner of work may do now, as against when the work was begun. */
export class Owners {
  readonly #deps: Deps;
  readonly #choices = new Map<string, EnabledTools>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  principalFor: PrincipalFor = ({ owner, workspace, backend, toolsets }) => {
    const { toolsetResolver, machineFor, reuse, pairings } = this.#deps;

    const ceiling = owner === LOCAL_OWNER ? toolsetResolver.permitted(toolsets) : this.#enabledToolsOf(owner);
    if (!ceiling) return undefined;

    const enabled = toolsetResolver.registry.narrow(ceiling, toolsets);
    const origin = pairings.has(owner) ? owner : undefined;
    return {
      owner,
      workspace,
      machine: machineFor(owner, workspace, backend),
      enabled,
      reuse: reuse ?? !enabled.safe,
      origin,
    };
  };

  /** A paired account, such as `telegram:42`, in its chat. A server that is safe is so for its chats too. */
  ofAccount(account: string): Principal {
    const { workspace, machineFor, reuse, toolsetResolver, enabled: own } = this.#deps;

    const preset = this.#chosen({ platform: `hermes-${account.split(":")[0]}` });
    const enabled = own.safe ? toolsetResolver.registry.narrow(preset, [...listOf(preset), SAFE]) : preset;
    const machine = machineFor(account, workspace);
    return { owner: account, workspace, machine, enabled, reuse: reuse ?? !enabled.safe, origin: account };
  }

  #enabledToolsOf(owner: string): EnabledTools | undefined {
    const { tokens, pairings, enabled } = this.#deps;
    if (owner === MAIN_TOKEN_OWNER) return enabled;
    if (pairings.has(owner)) return this.ofAccount(owner).enabled;

    const [, token] = Object.entries(tokens).find(([name]) => tokenOwner(name) === owner) ?? [];
    if (!token) return undefined;
    return token.preset || token.toolsets
      ? this.#chosen({ platform: token.preset, toolsets: token.toolsets })
      : enabled;
  }

  /** Once for each, as choosing repeats the config's warnings. */
  #chosen(choice: ToolChoice): EnabledTools {
    return this.#choices.getOrInsertComputed(JSON.stringify(choice), () => this.#deps.select(choice));
  }
}
