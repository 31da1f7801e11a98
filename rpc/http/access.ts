import { createHash, timingSafeEqual } from "node:crypto";
import { ConfigError } from "../../runtime/config/config_error.ts";
import type { ServerConfig } from "../../runtime/config/server_config.ts";
import { resolveWorkspace } from "../../runtime/config/workspace.ts";
import type { Store } from "../../runtime/journal/store/store.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Sites } from "../../runtime/tool/machine_info.ts";
import type { Principal, Selection } from "../../runtime/tool/scope.ts";
import { MAIN_TOKEN_OWNER, tokenOwner } from "../../runtime/tool/stored_principal.ts";
import { HttpError } from "../error_response.ts";

/** Whoever holds one token. */
export interface Client extends Principal {
  mayApprove: boolean;
  /** Whether it may answer "always", which holds for every token. */
  mayChangeRules: boolean;
}

export interface AccessNeeds {
  tokens: ServerConfig["tokens"];
  /** `TALARIA_TOKEN`. Without it, the main token is the one that the store has the hash of. */
  mainToken?: string;
  /** Replace the stored token with a new one. */
  renew?: boolean;
  /** What the main token may do. */
  workspace: string;
  selection: Selection;
  /** `sandbox.reuse`, if it is set. */
  reuse?: boolean;
  select(choice: { platform?: string; toolsets?: readonly string[] }): Selection;
  siteOf: Sites["siteOf"];
  store: Store;
  notify: Notify;
}

/** Knows each token by its hash, and what its holder may do. */
export class Access {
  readonly #clients: { hash: Uint8Array; client: Client }[];

  private constructor(clients: { hash: Uint8Array; client: Client }[]) {
    this.#clients = clients;
  }

  static async create(needs: AccessNeeds): Promise<Access> {
    const clientOf = (owner: string, workspace: string, selection: Selection, mayApprove: boolean): Client => {
      return {
        owner,
        workspace,
        site: needs.siteOf(owner, workspace),
        selection,
        mayApprove,
        mayChangeRules: owner === MAIN_TOKEN_OWNER,
        reuse: needs.reuse ?? !selection.safe,
      };
    };

    const clients = [];
    for (const [name, { token, preset: platform, toolsets, workspace, approve }] of Object.entries(needs.tokens)) {
      const selection = platform || toolsets ? needs.select({ platform, toolsets }) : needs.selection;
      const folder = await resolveWorkspace(workspace ?? needs.workspace);
      clients.push({ hash: hashOf(token), client: clientOf(tokenOwner(name), folder, selection, approve) });
    }

    if (needs.renew && needs.mainToken) {
      throw new ConfigError(
        "TALARIA_TOKEN is set, and would stay in force. Change that, or unset it to have one made.",
      );
    }
    const mainHash = needs.mainToken ? hashOf(needs.mainToken) : await storedHash(needs);
    clients.push({ hash: mainHash, client: clientOf(MAIN_TOKEN_OWNER, needs.workspace, needs.selection, true) });

    if (new Set(clients.map(({ hash }) => hash.toHex())).size < clients.length) {
      throw new ConfigError("server.tokens: Two tokens have the same value. Give each its own.");
    }
    warnOfSharedShell(clients.map(({ client }) => client), needs.notify);
    return new Access(clients);
  }

  /** Takes as long for one token as for any other. */
  authenticate(authorization = ""): Client {
    const token = /^Bearer +(.*)$/i.exec(authorization)?.[1] ?? "";
    const hash = hashOf(token);
    const [match] = this.#clients.filter((known) => timingSafeEqual(known.hash, hash));
    if (match) return match.client;

    const message = token ? "The token is not one that this server knows." : "Send Authorization: Bearer <token>.";
    throw new HttpError(401, "unauthorized", message, { "www-authenticate": "Bearer" });
  }
}

function hashOf(token: string): Uint8Array {
  return createHash("sha256").update(token).digest();
}

/** Makes the token at first start, and shows it then only. */
async function storedHash({ store, renew, notify }: AccessNeeds): Promise<Uint8Array> {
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

  for (const { owner, site, selection } of clients) {
    if (site.remote?.isContained) continue;

    const running = selection.tools.values().find((tool) => tool.effects.includes("execute") && !tool.unavailable);
    if (!running) continue;

    const message = `Through ${running.name}, ${owner} can run programs on this machine. A local terminal can read ` +
      "the runs, files and tokens of all the others, which defeats their separation.";
    notify({ level: "warning", message });
  }
}
