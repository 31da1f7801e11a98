import { z } from "zod";
import { ServiceError } from "../../backends/http/hosted_service.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Query, SpotifyApi } from "./api.ts";
import type { Arguments } from "./input_schemas.ts";
import { spotifyObjects } from "./result_schemas.ts";
import { parseReference, playableUri } from "./uri.ts";

const { device, history, playerState, queue } = spotifyObjects();

const QUEUE_PATH = "/me/player/queue";
const MAX_HISTORY = 50;
const CONTEXTS = ["playlist", "album", "artist", "show", "audiobook"];
const IDLE = { is_playing: false, item: null, message: "Spotify is not playing on any device." };

type Args = Arguments<"playback">;

export async function playback(api: SpotifyApi, args: Args) {
  const { action, device_id, market } = args;

  // Without additional_types, Spotify returns null for an episode that is playing.
  const read = (path: string) => api.get(path, { market, additional_types: "track,episode" }, playerState.optional());

  async function command(method: "PUT" | "POST", name: string, query?: Query, json?: object) {
    await commandPlayer(api, method, `/me/player/${name}`, { query: { ...query, device_id }, json });
    return { success: true, action };
  }

  /** Spotify returns an error for pausing when paused, or resuming when playing. That counts as success here. */
  async function setPlaying(name: "play" | "pause") {
    try {
      return await command("PUT", name);
    } catch (error) {
      if (!(error instanceof ServiceError && error.status === 403 && error.code === "failed")) throw error;

      const state = await read("/me/player").catch(() => undefined);
      const isAlreadyInState = state?.is_playing === (name === "play") &&
        (!device_id || device_id === state.device?.id);
      if (!isAlreadyInState) throw error;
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
      return await (what ? command("PUT", "play", {}, what) : setPlaying("play"));
    }
    case "pause":
      return await setPlaying("pause");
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

/** Returns `undefined` if playback should only resume. */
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

export async function devices(api: SpotifyApi, args: Arguments<"devices">) {
  const { action, play } = args;
  if (action === "list") return await listDevices(api);

  await commandPlayer(api, "PUT", "/me/player", { json: { device_ids: [args.device_id], play } });
  return { success: true, action };
}

/** Sends a player command. If no device is active, the error lists the available ones. */
async function commandPlayer(api: SpotifyApi, ...command: Parameters<SpotifyApi["command"]>): Promise<void> {
  try {
    await api.command(...command);
  } catch (error) {
    if (!(error instanceof ServiceError && error.status === 404 && /device/i.test(error.message))) throw error;

    const { devices } = await listDevices(api).catch(() => Promise.reject(error));
    const choices = devices.filter(({ id, is_restricted }) => id && !is_restricted)
      .map(({ id, name }) => `${id} (${name})`);

    const hint = choices.length > 0
      ? `Give one of these as device_id: ${choices.join(", ")}.`
      : "Ask the user to open Spotify on a phone, a computer or a speaker.";
    throw new ToolError("not_found", `${error.message} ${hint}`);
  }
}

function listDevices(api: SpotifyApi) {
  return api.get("/me/player/devices", {}, z.object({ devices: z.array(device) }));
}

export async function playQueue(api: SpotifyApi, args: Arguments<"queue">) {
  const { action, device_id } = args;
  if (action === "get") {
    return await api.get(QUEUE_PATH, {}, queue.optional()) ?? { currently_playing: null, queue: [] };
  }

  const uri = playableUri(args.uri, "uri");
  await commandPlayer(api, "POST", QUEUE_PATH, { query: { uri, device_id } });
  return { success: true, action, uri };
}
