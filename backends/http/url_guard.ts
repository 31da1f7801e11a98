import { untilAborted } from "../../runtime/lib/async.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { blockedHost, type SecurityConfig } from "./config.ts";

const MAX_QUOTED_CHARS = 200;

export interface Address {
  address: string;
  family: number;
}

type Lookup = (host: string) => Promise<Address[]>;

/** Decides which URLs a tool may open when its caller supplies the URL. */
export class UrlGuard {
  readonly #config: SecurityConfig;
  readonly #blocked: string[];
  readonly #lookup: Lookup;

  constructor(config: SecurityConfig, lookup: Lookup = systemLookup) {
    this.#config = config;
    this.#blocked = config.website_blocklist?.enabled ? config.website_blocklist.domains : [];
    this.#lookup = lookup;
  }

  /** Whether it lets every http(s) URL through. */
  get isOpen(): boolean {
    return this.#config.allow_private_urls === true && this.#blocked.length === 0;
  }

  /** A guard like this one, which lets these private addresses through as well. */
  alsoAllowing(more: SecurityConfig["allow_private_urls"]): UrlGuard {
    const both = [this.#config.allow_private_urls, more].flat();
    const allow_private_urls = both.includes(true) || both.filter((entry) => typeof entry === "string");
    return new UrlGuard({ ...this.#config, allow_private_urls }, this.#lookup);
  }

  /**
   * The addresses at which a URL may be reached. Connect to these: a second look-up could give others. Rejects with the
   * `ToolError` "denied", or "not_found" for a name that has no address.
   */
  async resolve(given: string | URL, signal: AbortSignal): Promise<Address[]> {
    const url = parseWebUrl(given);
    this.#checkBlocklist(url);

    const addresses = await untilAborted(this.#addressesOf(bareHost(url)), signal);
    if (this.#isListed(url)) return addresses;

    const { addressKind } = await import("./address_kind.ts");
    const denied = addresses.find(({ address }) => addressKind(address) !== "public")?.address;
    if (denied === undefined) return addresses;

    const what = denied === bareHost(url) ? `${denied} is` : `${url.hostname} leads to ${denied},`;
    throw new ToolError(
      "denied",
      `${what} a ${addressKind(denied)} address. To reach it, set security.allow_private_urls to true, ` +
        `or to a list that has "${url.host}".`,
    );
  }

  async #addressesOf(host: string): Promise<Address[]> {
    // The URL parser has put every spelling of an address into its usual form.
    if (/^[\d.]+$/.test(host)) return [{ address: host, family: 4 }];
    if (host.includes(":")) return [{ address: host, family: 6 }];
    if (/(^|\.)localhost\.?$/.test(host)) return [{ address: "127.0.0.1", family: 4 }, { address: "::1", family: 6 }];

    const found = await this.#lookup(host).catch(() => []);
    if (found.length > 0) return found;
    throw new ToolError("not_found", `No address was found for ${host}. Check its spelling, and the network.`);
  }

  #checkBlocklist({ hostname }: URL): void {
    const host = hostname.replace(/\.+$/, "");
    const entry = this.#blocked.find((entry) => {
      const listed = blockedHost(entry);
      return host.endsWith(`.${listed}`) || (host === listed && !entry.includes("*."));
    });
    if (entry) throw new ToolError("denied", `${host} is blocked by "${entry}" in security.website_blocklist.`);
  }

  #isListed(url: URL): boolean {
    const allowed = this.#config.allow_private_urls;
    if (typeof allowed === "boolean") return allowed;

    return allowed.some((entry) => {
      const listed = new URL(`${url.protocol}//${entry}`);
      return /:\d+$/.test(entry) ? listed.host === url.host : listed.hostname === url.hostname;
    });
  }
}

/** Throws the `ToolError` "invalid_arguments" for text that is no URL, and "denied" for any scheme but http(s). */
export function parseWebUrl(given: string | URL): URL {
  const url = URL.parse(given);
  const quoted = JSON.stringify(String(given).slice(0, MAX_QUOTED_CHARS));

  // `localhost:3000` parses, with `localhost:` for its scheme.
  if (!url || /^[\w.-]+:\d+(\/|$)/.test(url.href)) {
    throw new ToolError("invalid_arguments", `${quoted} is not a whole URL. Start it with https:// or http://.`);
  }
  if (url.protocol !== "http:" && url.protocol !== "https:") {
    throw new ToolError("denied", `Only http and https URLs can be opened, and ${quoted} is neither.`);
  }
  return url;
}

export function isReading(method: string): boolean {
  return method === "GET" || method === "HEAD";
}

/** Without the brackets around an IPv6 address. */
function bareHost({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}

function systemLookup(host: string): Promise<Address[]> {
  return process.getBuiltinModule("node:dns/promises").lookup(host, { all: true });
}
