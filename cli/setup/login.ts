import type { SharedFlags } from "../shared_flags.ts";
import { UsageError } from "../usage_error.ts";
import { model } from "./model.ts";
import { type SpotifyFlags, spotifyLogin, spotifyLogout } from "./spotify_login.ts";

export async function login(flags: SpotifyFlags, service: string): Promise<number> {
  if (parseService(service) === "spotify") return await spotifyLogin(flags);

  if ((flags.clientId ?? flags.timeout) !== undefined) {
    throw new UsageError("--client-id and --timeout are only for `talaria login spotify`.");
  }
  return await model({ ...flags, login: true });
}

export async function logout(flags: SharedFlags, service: string): Promise<number> {
  return await (parseService(service) === "spotify" ? spotifyLogout(flags) : model({ ...flags, logout: true }));
}

function parseService(given: string): "spotify" | "nous" {
  const name = given.toLowerCase();
  if (name === "spotify" || name === "nous") return name;

  throw new UsageError(`There is no login to ${JSON.stringify(given)}. The services are: spotify, nous.`);
}
