import { AuthStore, type Entry } from "../../../backends/http/oauth/auth_store.ts";
import { Login, textOf } from "../../../backends/http/oauth/login.ts";
import type { Environment } from "../../../runtime/lib/environment.ts";
import type { Secrets } from "../../../runtime/lib/secrets.ts";

export const LOGIN_ADVICE = "Log in with `talaria login spotify`.";

/** By their names in `auth.json`: the variables that override each, and its default. */
const SETTINGS = {
  client_id: { variables: ["SPOTIFY_CLIENT_ID", "HERMES_SPOTIFY_CLIENT_ID"], standard: "" },
  redirect_uri: {
    variables: ["SPOTIFY_REDIRECT_URI", "HERMES_SPOTIFY_REDIRECT_URI"],
    standard: "http://127.0.0.1:43827/spotify/callback",
  },
  api_base_url: {
    variables: ["SPOTIFY_BASE_URL", "HERMES_SPOTIFY_API_BASE_URL"],
    standard: "https://api.spotify.com/v1",
  },
  accounts_base_url: {
    variables: ["SPOTIFY_ACCOUNTS_BASE_URL", "HERMES_SPOTIFY_ACCOUNTS_BASE_URL"],
    standard: "https://accounts.spotify.com",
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
      advice: LOGIN_ADVICE,
      // A refresh token is good only with the app that it was given to, whatever the variables say by now.
      clientOf: (entry: Entry) => ({
        tokenUrl: this.accountsUrl("/api/token"),
        clientId: textOf(entry.client_id) ?? this.setting("client_id"),
      }),
    });
  }

  /** From the variables, or else as it was at the last login, or else the default. */
  setting(name: keyof typeof SETTINGS): string {
    const { variables, standard } = SETTINGS[name];
    const given = variables.map((variable) => this.#env[variable]?.trim()).find(Boolean);
    return given ?? textOf(this.login.entry[name]) ?? standard;
  }

  accountsUrl(path: string): string {
    return this.setting("accounts_base_url").replace(/\/+$/, "") + path;
  }
}
