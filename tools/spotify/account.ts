import { AuthStore, type Entry } from "../../backends/http/oauth/auth_store.ts";
import { Login, textOf } from "../../backends/http/oauth/login.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";

export const LOGIN_HINT = "Log in with `talaria login spotify`.";

/** The variables that override each setting, and its default. The keys are those of `auth.json`. */
const SETTINGS = {
  client_id: { variables: ["SPOTIFY_CLIENT_ID", "HERMES_SPOTIFY_CLIENT_ID"], fallback: "" },
  redirect_uri: {
    variables: ["SPOTIFY_REDIRECT_URI", "HERMES_SPOTIFY_REDIRECT_URI"],
    fallback: "http://127.0.0.1:43827/spotify/callback",
  },
  api_base_url: {
    variables: ["SPOTIFY_BASE_URL", "HERMES_SPOTIFY_API_BASE_URL"],
    fallback: "https://api.spotify.com/v1",
  },
  accounts_base_url: {
    variables: ["SPOTIFY_ACCOUNTS_BASE_URL", "HERMES_SPOTIFY_ACCOUNTS_BASE_URL"],
    fallback: "https://accounts.spotify.com",
  },
};

export interface AccountDeps {
  home: string;
  env: Environment;
  secrets: Secrets;
}

/** The user's login to Spotify, and the app that it was made through. */
export class SpotifyAccount {
  readonly login: Login;
  readonly #env: AccountDeps["env"];

  constructor({ home, env, secrets }: AccountDeps) {
    this.#env = env;
    this.login = new Login(new AuthStore(home, secrets), {
      name: "spotify",
      title: "Spotify",
      advice: LOGIN_HINT,
      // A refresh token works only with the app that it was issued to, even if the variables have changed since.
      clientOf: (entry: Entry) => ({
        tokenUrl: this.accountsUrl("/api/token"),
        clientId: textOf(entry.client_id) ?? this.setting("client_id"),
      }),
    });
  }

  /** A variable wins, then the value saved at the last login, then the default. */
  setting(name: keyof typeof SETTINGS): string {
    const { variables, fallback } = SETTINGS[name];
    const given = variables.map((variable) => this.#env[variable]?.trim()).find(Boolean);
    return given ?? textOf(this.login.entry[name]) ?? fallback;
  }

  accountsUrl(path: string): string {
    return this.setting("accounts_base_url").replace(/\/+$/, "") + path;
  }
}
