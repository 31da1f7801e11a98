import { z } from "zod";
import { type ActionArguments, actionInput, optionalOrEmpty } from "../../runtime/tool/action_table.ts";

const MAX_ITEMS = 1000;

function oneOrMany<Item extends z.ZodType>(item: Item) {
  const split = (given: unknown) => typeof given === "string" ? given.split(/\s*,\s*/) : given;
  return z.preprocess(split, z.array(item).min(1).max(MAX_ITEMS));
}

/** The actions of the tools that both read and write. */
export const ACTIONS = {
  playback: {
    get_state: { needs: [] },
    get_currently_playing: { needs: [] },
    play: { needs: [], writes: true },
    pause: { needs: [], writes: true },
    next: { needs: [], writes: true },
    previous: { needs: [], writes: true },
    seek: { needs: ["position_ms"], writes: true },
    set_repeat: { needs: ["state"], writes: true },
    set_shuffle: { needs: ["state"], writes: true },
    set_volume: { needs: ["volume_percent"], writes: true },
    recently_played: { needs: [] },
  },
  devices: { list: { needs: [] }, transfer: { needs: ["device_id"], writes: true } },
  queue: { get: { needs: [] }, add: { needs: ["uri"], writes: true } },
  playlists: {
    list: { needs: [] },
    get: { needs: ["playlist_id"] },
    create: { needs: ["name"], writes: true },
    add_items: { needs: ["playlist_id", "uris"], writes: true },
    remove_items: { needs: ["playlist_id", "uris"], writes: true },
    update_details: { needs: ["playlist_id"], writes: true },
  },
  library: { list: { needs: [] }, save: { needs: ["uris"], writes: true }, remove: { needs: ["uris"], writes: true } },
} as const;

export type Inputs = ReturnType<typeof inputSchemas>;
export type Arguments<Name extends keyof Inputs> = Name extends keyof typeof ACTIONS
  ? ActionArguments<z.output<Inputs[Name]>, typeof ACTIONS[Name]>
  : z.output<Inputs[Name]>;

/** Each tool's arguments, which are the same as in Hermes. */
export function inputSchemas() {
  const count = z.int().min(0);
  const word = z.string().regex(/\S/, "It is blank");
  const flag = z.boolean().optional();
  const device_id = optionalOrEmpty(word);
  const reference = optionalOrEmpty(z.string());
  const uris = optionalOrEmpty(oneOrMany(z.string()));
  const market = optionalOrEmpty(z.string().regex(/^([A-Za-z]{2}|from_token)$/, "Expected a country code, such as US"));
  const paging = { limit: z.int().min(1).max(MAX_ITEMS).default(20), offset: count.default(0), market };

  return {
    playback: actionInput(
      {
        device_id,
        context_uri: reference.describe("play: an album, playlist, artist or show."),
        uris: uris.describe("play: tracks or episodes. With neither, it resumes."),
        offset: z.strictObject({ position: count.nullish(), uri: z.string().nullish() }).optional()
          .describe("play: the item to start at."),
        position_ms: count.optional(),
        state: optionalOrEmpty(z.union([z.string(), z.boolean()]))
          .describe("set_repeat: track, context or off. set_shuffle: true or false."),
        volume_percent: count.max(100).optional(),
        limit: paging.limit,
        after: count.optional().describe("recently_played: Unix time in ms, as is before."),
        before: count.optional(),
        market,
      },
      ACTIONS.playback,
      "get_state",
    ),
    devices: actionInput({ device_id, play: flag }, ACTIONS.devices, "list"),
    queue: actionInput({ uri: reference, device_id }, ACTIONS.queue, "get"),
    search: z.strictObject({
      query: word,
      types: oneOrMany(z.enum(["track", "album", "artist", "playlist", "show", "episode", "audiobook"]))
        .default(["track"]),
      limit: z.int().min(1).max(200).default(10).describe("Of each type."),
      offset: count.max(999).default(0),
      market,
      include_external: z.literal("audio").optional(),
    }),
    playlists: actionInput(
      {
        playlist_id: reference,
        name: optionalOrEmpty(word),
        description: z.string().optional(),
        public: flag,
        collaborative: flag,
        uris,
        position: count.optional().describe("add_items: where, from 0. By default at the end."),
        snapshot_id: optionalOrEmpty(word),
        ...paging,
      },
      ACTIONS.playlists,
      "list",
    ),
    albums: z.strictObject({ action: z.enum(["get", "tracks"]).default("get"), album_id: z.string(), ...paging }),
    library: actionInput({ kind: z.enum(["tracks", "albums"]), uris, ...paging }, ACTIONS.library, "list"),
  };
}
