import type { Environment } from "../../runtime/lib/environment.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import { AuthStore } from "../http/oauth/auth_store.ts";
import { Login } from "../http/oauth/login.ts";
import { nousPortal } from "./nous_portal.ts";

/** The gateway has a proxy for each vendor. It speaks that vendor's own API, and takes the token as the API key. */
export type Vendor = "firecrawl" | "fal-queue" | "openai-audio" | "browser-use";

interface Deps {
  home: string;
  env: Environment;
  secrets: Secrets;
}

export class ToolGateway {
  /** The hint for a missing or rejected token. */
  static readonly ADVICE = "Log in to Nous Portal with `talaria model`, or set TOOL_GATEWAY_USER_TOKEN.";

  /** The Nous Portal login, which also gives access to the portal's models. */
  readonly login: Login;
  readonly #deps: Deps;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.login = new Login(new AuthStore(deps.home, deps.secrets), nousPortal(deps.env));
  }

  get isLoggedIn(): boolean {
    return Boolean(this.#givenToken) || this.login.isLoggedIn;
  }

  originOf(vendor: Vendor): string {
    const { env, env: { TOOL_GATEWAY_SCHEME: scheme, TOOL_GATEWAY_DOMAIN: domain } } = this.#deps;
    const own = env[`${vendor.toUpperCase().replaceAll("-", "_")}_GATEWAY_URL`];
    return own?.replace(/\/+$/, "") || `${scheme || "https"}://${vendor}-gateway.${domain || "nousresearch.com"}`;
  }

  /** Returns a short-lived token, so call it for each request. Rejects with the `ToolError` "unavailable". */
  async token(signal: AbortSignal): Promise<string> {
    return this.#givenToken || await this.login.token(signal);
  }

  get #givenToken(): string | undefined {
    return this.#deps.env.TOOL_GATEWAY_USER_TOKEN?.trim();
  }
}
