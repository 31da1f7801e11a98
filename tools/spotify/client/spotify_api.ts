import { z } from "zod";
import { HostedService, ServiceError, type ServiceRequest } from "../../../backends/http/hosted_service.ts";
import { explainRefusal } from "./explain_refusal.ts";
import { LOGIN_ADVICE, type SpotifyAccount } from "./spotify_account.ts";

const TIMEOUT_SECONDS = 30;
const PATIENCE_SECONDS = 10;

export type Query = ServiceRequest["query"];
type Method = "POST" | "PUT" | "DELETE";

/** Spotify's Web API, for one call of a tool. Its maker's SDK still has the endpoints that were removed in 2026. */
export class SpotifyApi {
  readonly #account: SpotifyAccount;
  readonly #service: HostedService;
  readonly #signal: AbortSignal;

  constructor(account: SpotifyAccount, signal: AbortSignal) {
    this.#account = account;
    this.#signal = signal;
    this.#service = new HostedService({
      title: "Spotify",
      baseUrl: account.setting("api_base_url"),
      keyAdvice: LOGIN_ADVICE,
      timeoutSeconds: TIMEOUT_SECONDS,
      maxRetryWaitSeconds: PATIENCE_SECONDS,
    });
  }

  /** An answer with no content, such as a 204, is `undefined` to the schema. */
  get<Schema extends z.ZodType>(path: string, query: Query, schema: Schema): Promise<z.output<Schema>> {
    return this.#request({ path, query }, schema);
  }

  /** A write whose answer is of no use. */
  async command(method: Method, path: string, content: { query?: Query; json?: unknown }): Promise<void> {
    await this.#request({ method, path, ...content, writes: true }, z.unknown());
  }

  write<Schema extends z.ZodType>(method: Method, path: string, json: unknown, schema: Schema) {
    return this.#request({ method, path, json, writes: true }, schema);
  }

  async #request<Schema extends z.ZodType>(request: Omit<ServiceRequest, "signal">, schema: Schema) {
    const { login } = this.#account;
    const signal = this.#signal;

    for (let isRetry = false;; isRetry = true) {
      const token = await login.token(signal);

      try {
        return await this.#service.json({ ...request, headers: { authorization: `Bearer ${token}` }, signal }, schema);
      } catch (error) {
        if (!(error instanceof ServiceError)) throw error;
        if (error.status !== 401 || isRetry) throw explainRefusal(error, request.path);
        login.markRejected(token);
      }
    }
  }
}
