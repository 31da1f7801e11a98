import type { LoadedConfig } from "../../runtime/config/load_config.ts";
import { type Config, secretsOf } from "../config_schema.ts";
import { logInToSpotify, type SpotifyLoginOptions } from "./client/log_in_to_spotify.ts";
import { SpotifyAccount } from "./client/spotify_account.ts";

/** What `talaria login spotify` and `talaria logout spotify` do. */
export interface SpotifyLogin {
  logIn(options: SpotifyLoginOptions): Promise<void>;
  /** Tells whether there was a login. */
  logOut(): Promise<boolean>;
}

export function spotifyLoginOf(home: string, loaded: LoadedConfig<Config>): SpotifyLogin {
  const account = new SpotifyAccount({ home, env: loaded.env, secrets: secretsOf(loaded) });
  return { logIn: (options) => logInToSpotify(account, options), logOut: () => account.login.logOut() };
}
