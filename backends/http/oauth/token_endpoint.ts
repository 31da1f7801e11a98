import { z } from "zod";
import { isRecord } from "../../../runtime/lib/json.ts";
import { HostedService, ServiceError } from "../hosted_service.ts";
import type { Entry } from "./auth_store.ts";

const TIMEOUT_SECONDS = 15;
const REVOCATIONS = ["invalid_grant", "invalid_token", "refresh_token_reused"];

/** It has to fit in a header. */
const token = z.string().regex(/^[!-~]+$/, "Expected a token");

const granted = z.object({
  access_token: token,
  refresh_token: token.or(z.literal("")).nullish(),
  token_type: z.string().nullish(),
  scope: z.string().nullish(),
  expires_in: z.coerce.number().min(0).max(1e10).nullish(),
});

/** The fields of an entry in `auth.json` that a grant sets. Those that it leaves out keep their values. */
export interface Tokens {
  access_token: string;
  refresh_token?: string;
  token_type: string;
  scope?: string;
  obtained_at: string;
  expires_in: number | null;
  expires_at: string | null;
}

/** Trades a grant of any kind for tokens (RFC 6749). */
export class TokenEndpoint {
  readonly #client: OAuthClient;
  readonly #service: HostedService;

  constructor(provider: OAuthProvider, client: OAuthClient) {
    this.#client = client;
    this.#service = oauthService(provider, client.tokenUrl);
  }

  async grant(fields: Record<string, string>, signal: AbortSignal, headers?: Record<string, string>): Promise<Tokens> {
    const body = new URLSearchParams({ ...fields, client_id: this.#client.clientId });
    const answer = await this.#service.json({ path: "", body, headers, signal }, granted);
    const { access_token, refresh_token, token_type, scope, expires_in = null } = answer;

    return {
      access_token,
      ...refresh_token && { refresh_token },
      token_type: token_type ?? "Bearer",
      ...scope && { scope },
      obtained_at: new Date().toISOString(),
      expires_in,
      expires_at: expires_in === null ? null : new Date(Date.now() + expires_in * 1000).toISOString(),
    };
  }

  refresh(refresh_token: string): Promise<Tokens> {
    const { refreshHeader } = this.#client;
    const headers = refreshHeader ? { [refreshHeader]: refresh_token } : undefined;
    return this.grant({ grant_type: "refresh_token", refresh_token }, new AbortController().signal, headers);
  }
}

export function oauthService({ title, advice }: OAuthProvider, url: string): HostedService {
  const headers = { accept: "application/json" };
  return new HostedService({ title, baseUrl: url, keyAdvice: advice, headers, timeoutSeconds: TIMEOUT_SECONDS });
}

/** The OAuth error code, such as `invalid_grant`. */
export function oauthCodeOf(error: unknown): string | undefined {
  const code = error instanceof ServiceError && isRecord(error.body) ? error.body.error : undefined;
  return typeof code === "string" ? code : undefined;
}

/** Whether the server has said that a refresh token will never work again. */
export function isRevocation(error: unknown): boolean {
  return REVOCATIONS.includes(oauthCodeOf(error) ?? "");
}

/** An OAuth 2 token endpoint, and Talaria's client id there. */
export interface OAuthClient {
  tokenUrl: string;
  clientId: string;
  /** For a server that looks for the refresh token in a header. */
  refreshHeader?: string;
}

export interface OAuthProvider {
  /** Its key in `auth.json`. */
  name: string;
  /** The name that error messages use. */
  title: string;
  /** How to log in, as a sentence. */
  advice: string;
  /** Where a stored login is renewed. */
  clientOf(entry: Entry): OAuthClient;
}
