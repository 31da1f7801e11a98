import type { Pairings } from "../../runtime/apps/chat/pairings.ts";
import type { ServerConfig } from "../../runtime/config/server_config.ts";
import type { Sites } from "../../runtime/tool/machine_info.ts";
import { SAFE } from "../../runtime/tool/registry.ts";
import { listOf, type Principal, type Selection } from "../../runtime/tool/scope.ts";
import { LOCAL_OWNER, MAIN_TOKEN_OWNER, type PrincipalFor, tokenOwner } from "../../runtime/tool/stored_principal.ts";
import type { Platforms, ToolChoice } from "./platforms.ts";

interface Needs {
  tokens: ServerConfig["tokens"];
  /** `sandbox.reuse`, if it is set. */
  reuse?: boolean;
  pairings: Pairings;
  platforms: Platforms;
  select(choice: ToolChoice): Selection;
  siteOf: Sites["siteOf"];
  /** The runtime's own, which are a server's main token's too. */
  workspace: string;
  selection: Selection;
}

/** What each owner of work may do now, as against when the work was begun. */
export class Owners {
  readonly #needs: Needs;
  readonly #choices = new Map<string, Selection>();

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  principalFor: PrincipalFor = ({ owner, workspace, backend, toolsets }) => {
    const { platforms, siteOf, reuse, pairings } = this.#needs;

    const ceiling = owner === LOCAL_OWNER ? platforms.permitted(toolsets) : this.#selectionOf(owner);
    if (!ceiling) return undefined;

    const selection = platforms.registry.narrow(ceiling, toolsets);
    const origin = pairings.has(owner) ? owner : undefined;
    return {
      owner,
      workspace,
      site: siteOf(owner, workspace, backend),
      selection,
      reuse: reuse ?? !selection.safe,
      origin,
    };
  };

  /** A paired account, such as `telegram:42`, in its chat. A server that is safe is so for its chats too. */
  ofAccount(account: string): Principal {
    const { workspace, siteOf, reuse, platforms, selection: own } = this.#needs;

    const preset = this.#chosen({ platform: `hermes-${account.split(":")[0]}` });
    const selection = own.safe ? platforms.registry.narrow(preset, [...listOf(preset), SAFE]) : preset;
    const site = siteOf(account, workspace);
    return { owner: account, workspace, site, selection, reuse: reuse ?? !selection.safe, origin: account };
  }

  #selectionOf(owner: string): Selection | undefined {
    const { tokens, pairings, selection } = this.#needs;
    if (owner === MAIN_TOKEN_OWNER) return selection;
    if (pairings.has(owner)) return this.ofAccount(owner).selection;

    const [, token] = Object.entries(tokens).find(([name]) => tokenOwner(name) === owner) ?? [];
    if (!token) return undefined;
    return token.preset || token.toolsets
      ? this.#chosen({ platform: token.preset, toolsets: token.toolsets })
      : selection;
  }

  /** Once for each, as choosing repeats the config's warnings. */
  #chosen(choice: ToolChoice): Selection {
    return this.#choices.getOrInsertComputed(JSON.stringify(choice), () => this.#needs.select(choice));
  }
}
