/** Arguments are Hermes'. Results have Spotify's own names, and parsing an answer with them drops all the rest. */

import { z } from "zod";

const MAX_ITEMS = 1000;

function oneOrMany<Item extends z.ZodType>(item: Item) {
  const split = (given: unknown) => typeof given === "string" ? given.split(/\s*,\s*/) : given;
  return z.preprocess(split, z.array(item).min(1).max(MAX_ITEMS));
}

const count = z.int().min(0);
const word = z.string().regex(/\S/, "It is blank");
const flag = z.boolean().optional();
const device_id = word.optional();
const uris = oneOrMany(z.string()).optional();
const market = z.string().regex(/^([A-Za-z]{2}|from_token)$/, "Expected a country code, such as US").optional();
const span = { limit: z.int().min(1).max(MAX_ITEMS).default(20), offset: count.default(0), market };

export const INPUTS = {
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

export type Arguments<Name extends keyof typeof INPUTS> = z.output<typeof INPUTS[Name]>;

// Local files, and items that were withdrawn, lack almost any field.
const text = z.string().nullish();
const number = z.number().nullish();
const truth = z.boolean().nullish();

const mention = z.object({ name: text, uri: text });
const entity = z.object({ id: text, uri: text, name: text });
const artists = z.array(mention).optional();

export const playable = entity.extend({
  artists,
  album: mention.nullish(),
  show: mention.nullish(),
  duration_ms: number,
  explicit: truth,
});
export const album = entity.extend({ artists, album_type: text, release_date: text, total_tracks: number });
export const playlist = entity.extend({
  description: text,
  owner: z.object({ id: text, display_name: text }).nullish(),
  public: truth,
  collaborative: truth,
  snapshot_id: text,
  external_urls: z.object({ spotify: text }).nullish(),
  items: z.object({ total: number }).nullish(),
});
export const device = z.object({
  id: text,
  name: z.string(),
  type: text,
  is_active: truth,
  is_restricted: truth,
  volume_percent: number,
});
export const playerState = z.object({
  is_playing: z.boolean(),
  item: playable.nullish(),
  currently_playing_type: text,
  progress_ms: number,
  context: z.object({ uri: text }).nullish(),
  device: device.nullish(),
  shuffle_state: truth,
  repeat_state: text,
});
export const history = z.object({
  items: z.array(z.object({ played_at: text, track: playable.nullable() })),
  cursors: z.object({ after: text, before: text }).nullish(),
});
export const queue = z.object({ currently_playing: playable.nullish(), queue: z.array(playable.nullable()) });
export const playlistEntry = z.object({ added_at: text, item: playable.nullish() });
export const saved = z.object({ added_at: text, track: playable.nullish(), album: album.nullish() });

export const FOUND = {
  track: playable,
  album,
  artist: entity,
  playlist,
  show: entity,
  episode: playable,
  audiobook: entity.extend({ authors: artists }),
};

function listing(item: z.ZodType) {
  return z.object({ items: z.array(item), total: z.number(), next_offset: z.number().nullable() });
}

/** Which fields are there depends on the action. */
function result(fields: z.ZodRawShape) {
  return z.object({ success: z.boolean(), action: z.string(), ...fields }).partial();
}

export const OUTPUTS = {
  playback: result({ ...playerState.shape, ...history.shape, has_active_device: z.boolean(), message: z.string() }),
  devices: result({ devices: z.array(device) }),
  queue: result({ ...queue.shape, uri: z.string() }),
  search: z.object(Object.fromEntries(Object.entries(FOUND).map(([type, item]) => [`${type}s`, listing(item)])))
    .partial(),
  playlists: result({
    ...playlist.shape,
    ...listing(playlist).shape,
    items: z.union([z.array(playlist), listing(playlistEntry)]).describe("list: the playlists. get: its contents."),
    count: z.number(),
    message: z.string(),
  }),
  albums: z.object({ ...album.shape, ...listing(playable).shape, tracks: listing(playable) }).partial(),
  library: result({ ...listing(saved).shape, count: z.number() }),
};
