import { z } from "zod";
import { ServiceError } from "../../backends/http/hosted_service.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Query, SpotifyApi } from "./client/spotify_api.ts";
import { parseReference, playableUri } from "./client/spotify_uri.ts";
import { commandPlayer } from "./devices.ts";
import type { Arguments } from "./input_schemas.ts";
import { spotifyObjects } from "./result_schemas.ts";

const { history, playerState } = spotifyObjects();

const MAX_HISTORY = 50;
const CONTEXTS = ["playlist", "album", "artist", "show", "audiobook"];
const IDLE = { is_playing: false, item: null, message: "Spotify is not playing on any device." };

type Args = Arguments<"playback">;

export async function playback(api: SpotifyApi, args: Args) {
  const { action, device_id, market } = args;

  // Without additional_types, an episode that is playing comes as null.
  const read = (path: string) => api.get(path, { market, additional_types: "track,episode" }, playerState.optional());

  async function command(method: "PUT" | "POST", name: string, query?: Query, json?: object) {
    await commandPlayer(api, method, `/me/player/${name}`, { query: { ...query, device_id }, json });
    return { success: true, action };
  }

  /** Spotify refuses to pause what is paused, and to resume what is playing. */
  async function bringAbout(name: "play" | "pause") {
    try {
      return await command("PUT", name);
    } catch (error) {
      if (!(error instanceof ServiceError && error.status === 403 && error.code === "failed")) throw error;

      const state = await read("/me/player").catch(() => undefined);
      const isSo = state?.is_playing === (name === "play") && (!device_id || device_id === state.device?.id);
      if (!isSo) throw error;
      return { success: true, action };
    }
  }

  switch (action) {
    case "get_state": {
      const state = await read("/me/player");
      return { has_active_device: state !== undefined, ...state ?? IDLE };
    }
    case "get_currently_playing":
      return await read("/me/player/currently-playing") ?? IDLE;
    case "recently_played":
      return await recentlyPlayed(api, args);
    case "play": {
      const what = whatToPlay(args);
      return await (what ? command("PUT", "play", {}, what) : bringAbout("play"));
    }
    case "pause":
      return await bringAbout("pause");
    case "next":
    case "previous":
      return await command("POST", action);
    case "seek":
      return await command("PUT", "seek", { position_ms: args.position_ms });
    case "set_repeat":
      return await command("PUT", "repeat", { state: stateOf(args, z.enum(["track", "context", "off"])) });
    case "set_shuffle":
      return await command("PUT", "shuffle", { state: stateOf(args, z.stringbool()) });
    case "set_volume":
      return await command("PUT", "volume", { volume_percent: args.volume_percent });
  }
}

function recentlyPlayed(api: SpotifyApi, { limit, after, before }: Args) {
  if (after !== undefined && before !== undefined) throw invalid("Give after or before, not both.");
  return api.get("/me/player/recently-played", { limit: Math.min(limit, MAX_HISTORY), after, before }, history);
}

/** Nothing, if playback is only to resume. */
function whatToPlay({ context_uri, uris, offset, position_ms }: Args): object | undefined {
  const { position = null, uri = null } = offset ?? {};
  if (context_uri !== undefined && uris) throw invalid("Give context_uri or uris, not both.");
  if (position !== null && uri !== null) throw invalid("offset: Give position or uri, not both.");

  const start = uri === null ? position !== null && { position } : { uri: playableUri(uri, "offset.uri") };
  const what = {
    ...context_uri !== undefined &&
      { context_uri: parseReference(context_uri, { field: "context_uri", types: CONTEXTS }).uri },
    ...uris && { uris: uris.map((given) => playableUri(given, "uris")) },
    ...start && { offset: start },
    ...position_ms !== undefined && { position_ms },
  };
  return Object.keys(what).length > 0 ? what : undefined;
}

function stateOf<State>(args: Args, schema: z.ZodType<State>): State {
  const parsed = schema.safeParse(String(args.state).trim().toLowerCase());
  if (parsed.success) return parsed.data;

  throw invalid("state: set_repeat takes track, context or off, and set_shuffle takes true or false.");
}

function invalid(message: string): ToolError {
  return new ToolError("invalid_arguments", message);
}
