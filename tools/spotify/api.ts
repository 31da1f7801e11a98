import { z } from "zod";
import { sentence } from "../../backends/http/failure_text.ts";
import { HostedService, ServiceError, type ServiceRequest } from "../../backends/http/hosted_service.ts";
import { LOGIN_HINT, type SpotifyAccount } from "./account.ts";

const TIMEOUT_SECONDS = 30;
const MAX_RETRY_WAIT_SECONDS = 10;

export type Query = ServiceRequest["query"];
type Method = "POST" | "PUT" | "DELETE";

/** A client of Spotify's Web API, for one tool call. The official SDK still uses endpoints removed in 2026. */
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
      keyAdvice: LOGIN_HINT,
      timeoutSeconds: TIMEOUT_SECONDS,
      maxRetryWaitSeconds: MAX_RETRY_WAIT_SECONDS,
    });
  }

  /** An empty response, such as a 204, is passed to the schema as `undefined`. */
  get<Schema extends z.ZodType>(path: string, query: Query, schema: Schema): Promise<z.output<Schema>> {
    return this.#request({ path, query }, schema);
  }

  /** A write whose response is ignored. */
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
        if (error.status !== 401 || isRetry) throw explainError(error, request.path);
        login.markRejected(token);
      }
    }
  }
}

const errorBody = z.object({ error: z.object({ message: z.string().catch(""), reason: z.string().catch("") }) });

/** Replaces the generic hint to log in again, because Spotify's 403 is seldom about the token. */
function explainError(error: ServiceError, path: string): ServiceError {
  const { status, body } = error;
  const { message = "", reason = "" } = errorBody.safeParse(body).data?.error ?? {};
  const detail = error.message.replace(LOGIN_HINT, "").trim();
  const withCode = (code: ServiceError["code"], text: string) => new ServiceError(code, text, status, body);

  if (reason === "QUOTA_EXCEEDED") {
    return withCode("limit_exceeded", `The Spotify app's quota is used up. ${error.message}`);
  }
  if (status === 404 && path.startsWith("/playlists/")) {
    return withCode(
      "not_found",
      `${detail} Check the id. Playlists that Spotify itself makes are closed to personal apps.`,
    );
  }
  if (status !== 403 || /scope/i.test(message)) return error;

  if (reason === "PREMIUM_REQUIRED") {
    return withCode("unavailable", "Controlling playback needs Spotify Premium, which this account does not have.");
  }
  if (/premium|registered/i.test(detail)) {
    return withCode(
      "unavailable",
      `${detail} The app's owner needs Premium, and must list its users in Spotify's dashboard.`,
    );
  }
  if (path.startsWith("/me/player")) {
    return withCode("failed", `The player cannot do that now: ${sentence(message || detail)}`);
  }
  if (path.startsWith("/playlists/")) return withCode("denied", `${detail} The playlist may be someone else's.`);
  return withCode("denied", `${detail} Check that the app lists this user in Spotify's dashboard.`);
}
