import { logInToSpotify, type SpotifyLoginOptions } from "../../backends/spotify/log_in_to_spotify.ts";
import { SpotifyAccount } from "../../backends/spotify/spotify_account.ts";
import type { LoadedConfig } from "../../runtime/config/load_config.ts";
import { type Config, secretsOf } from "../config_schema.ts";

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
