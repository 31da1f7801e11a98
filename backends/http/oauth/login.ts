import { untilAborted } from "../../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { AuthStore, Entry, Save } from "./auth_store.ts";
import type { OAuthProvider } from "./token_endpoint.ts";

const REFRESH_MARGIN_MS = 120_000;

/** A login to one provider, which is kept in `auth.json` and renewed when it is about to expire. */
export class Login {
  readonly provider: OAuthProvider;
  readonly #store: AuthStore;
  #renewal?: Promise<string>;
  #rejectedToken?: string;

  constructor(store: AuthStore, provider: OAuthProvider) {
    this.provider = provider;
    this.#store = store;
  }

  /** What is stored now. It is empty if there is no login. */
  get entry(): Entry {
    return this.#store.get(this.provider.name) ?? {};
  }

  /** Makes no request, and knows of a login that another process has just made. */
  get isLoggedIn(): boolean {
    return textOf(this.entry.access_token) !== undefined;
  }

  /** Returns a valid access token. Rejects with the `ToolError` "unavailable" if the user has to log in. */
  async token(signal: AbortSignal): Promise<string> {
    const token = this.#tokenValidFor(REFRESH_MARGIN_MS);
    if (token) return token;
    signal.throwIfAborted();

    // No caller can cancel a renewal: its answer may hold the only refresh token that still works.
    this.#renewal ??= this.#store.change(this.provider.name, (save) => this.#renew(save))
      .catch((error) => {
        if (error instanceof ToolError) throw error;
        const message = `The login to ${this.provider.title} could not be renewed. ${messageOf(error)}`;
        throw new ToolError("unavailable", message, { cause: error });
      })
      .finally(() => this.#renewal = undefined);
    return await untilAborted(this.#renewal, signal);
  }

  /** Records that the service rejected this token before its expiry, so that `token` renews it. */
  markRejected(token: string): void {
    if (token === this.entry.access_token) this.#rejectedToken = token;
  }

  /** Throws a `ConfigError` if a login could not be saved. Call it before asking the user to log in. */
  checkCanSave(): void {
    this.#store.checkIntact();
  }

  /** Stores a new login in place of any earlier one. */
  save(entry: Entry): Promise<void> {
    return this.#store.change(this.provider.name, (save) => save(entry));
  }

  /** Forgets the tokens, and tells whether there were any. */
  async logOut(): Promise<boolean> {
    if (!this.isLoggedIn) return false;

    await this.#store.change(this.provider.name, (save) => save(undefined));
    return true;
  }

  /** A token without an expiry date is assumed to be valid. */
  #tokenValidFor(milliseconds: number): string | undefined {
    const { access_token, expires_at } = this.entry;
    const token = textOf(access_token);
    if (!token) throw this.#mustLogIn(`You are not logged in to ${this.provider.title}.`);
    if (token === this.#rejectedToken) return undefined;

    const expiry = typeof expires_at === "number" ? expires_at * 1000 : Date.parse(textOf(expires_at) ?? "");
    return expiry - Date.now() <= milliseconds ? undefined : token;
  }

  async #renew(save: Save): Promise<string> {
    // Another process may have done it while this one waited for the lock.
    const renewed = this.#tokenValidFor(REFRESH_MARGIN_MS);
    if (renewed) return renewed;

    const { provider, provider: { title } } = this;
    const entry = this.entry;
    const refreshToken = textOf(entry.refresh_token);
    const { isRevocation, TokenEndpoint } = await import("./token_endpoint.ts");

    try {
      if (!refreshToken) throw this.#mustLogIn(`The login to ${title} has expired.`);

      const tokens = await new TokenEndpoint(provider, provider.clientOf(entry)).refresh(refreshToken);
      await save({ ...entry, ...tokens });
      this.#rejectedToken = undefined;
      return tokens.access_token;
    } catch (error) {
      if (isRevocation(error)) {
        await save(undefined);
        throw this.#mustLogIn(`The login to ${title} has expired or was revoked.`);
      }

      const unexpired = this.#tokenValidFor(0);
      if (unexpired) return unexpired;
      throw error;
    }
  }

  #mustLogIn(reason: string): ToolError {
    return new ToolError("unavailable", `${reason} ${this.provider.advice}`);
  }
}

export function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}
