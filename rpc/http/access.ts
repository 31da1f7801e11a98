import { createHash, timingSafeEqual } from "node:crypto";
import { ConfigError } from "../../runtime/config/config_error.ts";
import { ownWorkspace, resolveWorkspace } from "../../runtime/config/folders.ts";
import type { ServerConfig } from "../../runtime/config/server_config.ts";
import type { Store } from "../../runtime/journal/store/store.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import { folderNameOf } from "../../runtime/tool/owner_data.ts";
import type { EnabledTools, Principal } from "../../runtime/tool/scope.ts";
import { MAIN_TOKEN_OWNER, tokenOwner } from "../../runtime/tool/stored_principal.ts";
import { HttpError } from "../error_response.ts";
import { checkRunLimit, limitsOf, type TokenLimits } from "./token_limits.ts";
import type { WorkspaceMachines } from "./workspaces/workspace_folders.ts";

/** The holder of an API token. */
export interface Client extends Principal {
  mayApprove: boolean;
  /** Whether it may answer "always", which holds for every token. */
  mayChangeRules: boolean;
  limits: TokenLimits;
  /** The folders that Talaria has made for it, apart from the workspaces that it creates. They count as its disk use. */
  ownFolders: readonly string[];
}

export interface AccessDeps {
  config: ServerConfig;
  /** `TALARIA_TOKEN`. Without it, the main token is the one that the store has the hash of. */
  mainToken?: string;
  /** Replace the stored token with a new one. */
  renew?: boolean;
  home: string;
  /** What the main token may do. */
  workspace: string;
  enabled: EnabledTools;
  select(choice: { platform?: string; toolsets?: readonly string[] }): EnabledTools;
  machines: WorkspaceMachines;
  store: Store;
  notify: Notify;
}

/** Maps API tokens, stored only as hashes, to their clients. */
export class Access {
  readonly #clients: { hash: Uint8Array; client: Client }[];

  private constructor(clients: { hash: Uint8Array; client: Client }[]) {
    this.#clients = clients;
  }

  static async create(deps: AccessDeps): Promise<Access> {
    const { config, home, machines, store } = deps;

    const clients = [];
    for (const [name, token] of Object.entries(config.tokens)) {
      const owner = tokenOwner(name);
      const enabled = deps.select({ platform: token.preset, toolsets: token.toolsets });
      const workspace = token.workspace
        ? await resolveWorkspace(token.workspace)
        : ownWorkspace(home, folderNameOf(owner));
      const machine = machines.machineFor(owner, workspace);
      const { isolation } = machine;

      const client: Client = {
        ...withLimits({ owner, workspace, machine, enabled }, limitsOf(config, { ...token, name }), store),
        mayApprove: token.approve,
        mayChangeRules: false,
        ownFolders: isolation ? [...token.workspace ? [] : [workspace], isolation.home, isolation.temporaryFolder] : [],
      };
      clients.push({ hash: hashOf(token.token), client });
    }

    if (deps.renew && deps.mainToken) {
      throw new ConfigError(
        "TALARIA_TOKEN is set, and would stay in force. Change that, or unset it to have one made.",
      );
    }
    const mainHash = deps.mainToken ? hashOf(deps.mainToken) : await storedHash(deps);
    const { workspace, enabled } = deps;
    const main = {
      owner: MAIN_TOKEN_OWNER,
      workspace,
      machine: machines.machineFor(MAIN_TOKEN_OWNER, workspace),
      enabled,
    };
    clients.push({
      hash: mainHash,
      client: { ...withLimits(main, limitsOf(config), store), mayApprove: true, mayChangeRules: true, ownFolders: [] },
    });

    if (new Set(clients.map(({ hash }) => hash.toHex())).size < clients.length) {
      throw new ConfigError("server.tokens: Two tokens have the same value. Give each its own.");
    }
    warnOfSharedShell(clients.map(({ client }) => client), deps.notify);
    return new Access(clients);
  }

  /** Compares against every token in constant time. */
  authenticate(authorization = ""): Client {
    const token = /^Bearer +(.*)$/i.exec(authorization)?.[1] ?? "";
    const hash = hashOf(token);
    const [match] = this.#clients.filter((known) => timingSafeEqual(known.hash, hash));
    if (match) return match.client;

    const message = token ? "The token is not one that this server knows." : "Send Authorization: Bearer <token>.";
    throw new HttpError(401, "unauthorized", message, { "www-authenticate": "Bearer" });
  }
}

function withLimits(principal: Principal, limits: TokenLimits, store: Store): Principal & Pick<Client, "limits"> {
  const { runs } = limits;
  return { ...principal, limits, admitRun: runs && (() => checkRunLimit(store, principal.owner, runs)) };
}

function hashOf(token: string): Uint8Array {
  return createHash("sha256").update(token).digest();
}

/** Returns the hash of the main token. The token is generated at first start, and shown only then. */
async function storedHash({ store, renew, notify }: AccessDeps): Promise<Uint8Array> {
  const token = `tal_${crypto.getRandomValues(new Uint8Array(24)).toHex()}`;
  const onConflict = renew ? "REPLACE" : "IGNORE";

  const insert = store.sql(`INSERT OR ${onConflict} INTO settings VALUES ('token_sha256', ?)`);
  if (await store.write(() => insert.run(hashOf(token).toHex()).changes > 0)) {
    notify({ level: "warning", message: `Keep this API token, which is shown only once: ${token}` });
  }
  return Uint8Array.fromHex(String(store.sql("SELECT value FROM settings WHERE name = 'token_sha256'").get()?.value));
}

function warnOfSharedShell(clients: Client[], notify: Notify): void {
  if (clients.length < 2) return;

  for (const { owner, machine, enabled } of clients) {
    if (machine.remote?.isContained || machine.sandbox) continue;

    const running = enabled.tools.values().find((tool) => tool.effects.includes("execute") && !tool.unavailable);
    if (!running) continue;

    const message = `Through ${running.name}, ${owner} can run programs outside any sandbox. They can read ` +
      "the runs, files and tokens of all the others, which defeats their separation.";
    notify({ level: "warning", message });
  }
}
