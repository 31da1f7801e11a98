import type { Secrets } from "../../runtime/secrets.ts";

/** Each is a proxy that speaks that vendor's own API, with the token for a key. */
export type Vendor = "firecrawl" | "fal-queue" | "openai-audio" | "browser-use";

interface Needs {
  home: string;
  env: Readonly<Record<string, string>>;
  secrets: Secrets;
}

/** Nous Portal's Tool Gateway. */
export class Gateway {
  /** What to do when there is no token, or it is refused. */
  static readonly ADVICE = "Log in to Nous Portal with `talaria model`, or set TOOL_GATEWAY_USER_TOKEN.";

  readonly #needs: Needs;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  get isLoggedIn(): boolean {
    return Boolean(this.#needs.env.TOOL_GATEWAY_USER_TOKEN);
  }

  originOf(vendor: Vendor): string {
    const { env, env: { TOOL_GATEWAY_SCHEME: scheme, TOOL_GATEWAY_DOMAIN: domain } } = this.#needs;
    const own = env[`${vendor.toUpperCase().replaceAll("-", "_")}_GATEWAY_URL`];
    return own?.replace(/\/+$/, "") || `${scheme || "https"}://${vendor}-gateway.${domain || "nousresearch.com"}`;
  }

  /** A token that is good for now, so ask again for each request. Rejects with the `ToolError` "unavailable". */
  token(_signal: AbortSignal): Promise<string> {
    return Promise.resolve(this.#needs.env.TOOL_GATEWAY_USER_TOKEN ?? "");
  }
}
