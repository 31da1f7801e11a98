import { z } from "zod";

/** Spotify's objects, with its own field names. Parsing drops the fields that a model has no use for. */
export function spotifyObjects() {
  // Local files, and items that were withdrawn, lack almost any field.
  const text = z.string().nullish();
  const number = z.number().nullish();
  const flag = z.boolean().nullish();

  const mention = z.object({ name: text, uri: text });
  const entity = z.object({ id: text, uri: text, name: text });
  const artists = z.array(mention).optional();

  const playable = entity.extend({
    artists,
    album: mention.nullish(),
    show: mention.nullish(),
    duration_ms: number,
    explicit: flag,
  });
  const album = entity.extend({ artists, album_type: text, release_date: text, total_tracks: number });
  const playlist = entity.extend({
    description: text,
    owner: z.object({ id: text, display_name: text }).nullish(),
    public: flag,
    collaborative: flag,
    snapshot_id: text,
    external_urls: z.object({ spotify: text }).nullish(),
    items: z.object({ total: number }).nullish(),
  });
  const device = z.object({
    id: text,
    name: z.string(),
    type: text,
    is_active: flag,
    is_restricted: flag,
    volume_percent: number,
  });
  const playerState = z.object({
    is_playing: z.boolean(),
    item: playable.nullish(),
    currently_playing_type: text,
    progress_ms: number,
    context: z.object({ uri: text }).nullish(),
    device: device.nullish(),
    shuffle_state: flag,
    repeat_state: text,
  });
  const history = z.object({
    items: z.array(z.object({ played_at: text, track: playable.nullable() })),
    cursors: z.object({ after: text, before: text }).nullish(),
  });
  const queue = z.object({ currently_playing: playable.nullish(), queue: z.array(playable.nullable()) });
  const playlistEntry = z.object({ added_at: text, item: playable.nullish() });
  const saved = z.object({ added_at: text, track: playable.nullish(), album: album.nullish() });

  const searchItems = {
    track: playable,
    album,
    artist: entity,
    playlist,
    show: entity,
    episode: playable,
    audiobook: entity.extend({ authors: artists }),
  };

  return { playable, album, playlist, device, playerState, history, queue, playlistEntry, saved, searchItems };
}

export function outputSchemas() {
  const { playable, album, playlist, device, playerState, history, queue, playlistEntry, saved, searchItems } =
    spotifyObjects();

  return {
    playback: result({ ...playerState.shape, ...history.shape, has_active_device: z.boolean(), message: z.string() }),
    devices: result({ devices: z.array(device) }),
    queue: result({ ...queue.shape, uri: z.string() }),
    search: z.object(Object.fromEntries(Object.entries(searchItems).map(([type, item]) => [`${type}s`, listing(item)])))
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
}

function listing(item: z.ZodType) {
  return z.object({ items: z.array(item), total: z.number(), next_offset: z.number().nullable() });
}

/** Every field is optional, because the action decides which are present. */
function result(fields: z.ZodRawShape) {
  return z.object({ success: z.boolean(), action: z.string(), ...fields }).partial();
}
