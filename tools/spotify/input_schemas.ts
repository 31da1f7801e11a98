import { z } from "zod";

const MAX_ITEMS = 1000;

function oneOrMany<Item extends z.ZodType>(item: Item) {
  const split = (given: unknown) => typeof given === "string" ? given.split(/\s*,\s*/) : given;
  return z.preprocess(split, z.array(item).min(1).max(MAX_ITEMS));
}

export type Inputs = ReturnType<typeof inputSchemas>;
export type Arguments<Name extends keyof Inputs> = z.output<Inputs[Name]>;

/** Each tool's arguments, which are Hermes'. */
export function inputSchemas() {
  const count = z.int().min(0);
  const word = z.string().regex(/\S/, "It is blank");
  const flag = z.boolean().optional();
  const device_id = word.optional();
  const uris = oneOrMany(z.string()).optional();
  const market = z.string().regex(/^([A-Za-z]{2}|from_token)$/, "Expected a country code, such as US").optional();
  const span = { limit: z.int().min(1).max(MAX_ITEMS).default(20), offset: count.default(0), market };

  return {
    playback: z.strictObject({
      action: z.enum([
        "get_state",
        "get_currently_playing",
        "play",
        "pause",
        "next",
        "previous",
        "seek",
        "set_repeat",
        "set_shuffle",
        "set_volume",
        "recently_played",
      ]).default("get_state"),
      device_id,
      context_uri: z.string().optional().describe("play: an album, playlist, artist or show."),
      uris: uris.describe("play: tracks or episodes. With neither, it resumes."),
      offset: z.strictObject({ position: count.nullish(), uri: z.string().nullish() }).optional()
        .describe("play: the item to start at."),
      position_ms: count.optional(),
      state: z.union([z.string(), z.boolean()]).optional()
        .describe("set_repeat: track, context or off. set_shuffle: true or false."),
      volume_percent: count.max(100).optional(),
      limit: span.limit,
      after: count.optional().describe("recently_played: Unix time in ms, as is before."),
      before: count.optional(),
      market,
    }),
    devices: z.strictObject({ action: z.enum(["list", "transfer"]).default("list"), device_id, play: flag }),
    queue: z.strictObject({ action: z.enum(["get", "add"]).default("get"), uri: z.string().optional(), device_id }),
    search: z.strictObject({
      query: word,
      types: oneOrMany(z.enum(["track", "album", "artist", "playlist", "show", "episode", "audiobook"]))
        .default(["track"]),
      limit: z.int().min(1).max(200).default(10).describe("Of each type."),
      offset: count.max(999).default(0),
      market,
      include_external: z.literal("audio").optional(),
    }),
    playlists: z.strictObject({
      action: z.enum(["list", "get", "create", "add_items", "remove_items", "update_details"]).default("list"),
      playlist_id: z.string().optional(),
      name: word.optional(),
      description: z.string().optional(),
      public: flag,
      collaborative: flag,
      uris,
      position: count.optional().describe("add_items: where, from 0. By default at the end."),
      snapshot_id: word.optional(),
      ...span,
    }),
    albums: z.strictObject({ action: z.enum(["get", "tracks"]).default("get"), album_id: z.string(), ...span }),
    library: z.strictObject({
      kind: z.enum(["tracks", "albums"]),
      action: z.enum(["list", "save", "remove"]).default("list"),
      uris,
      ...span,
    }),
  };
}
