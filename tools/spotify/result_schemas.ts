import { z } from "zod";

/** Spotify's objects, under its own names. Parsing an answer with one drops all that a model has no use for. */
export function spotifyObjects() {
  // Local files, and items that were withdrawn, lack almost any field.
  const text = z.string().nullish();
  const number = z.number().nullish();
  const truth = z.boolean().nullish();

  const mention = z.object({ name: text, uri: text });
  const entity = z.object({ id: text, uri: text, name: text });
  const artists = z.array(mention).optional();

  const playable = entity.extend({
    artists,
    album: mention.nullish(),
    show: mention.nullish(),
    duration_ms: number,
    explicit: truth,
  });
  const album = entity.extend({ artists, album_type: text, release_date: text, total_tracks: number });
  const playlist = entity.extend({
    description: text,
    owner: z.object({ id: text, display_name: text }).nullish(),
    public: truth,
    collaborative: truth,
    snapshot_id: text,
    external_urls: z.object({ spotify: text }).nullish(),
    items: z.object({ total: number }).nullish(),
  });
  const device = z.object({
    id: text,
    name: z.string(),
    type: text,
    is_active: truth,
    is_restricted: truth,
    volume_percent: number,
  });
  const playerState = z.object({
    is_playing: z.boolean(),
    item: playable.nullish(),
    currently_playing_type: text,
    progress_ms: number,
    context: z.object({ uri: text }).nullish(),
    device: device.nullish(),
    shuffle_state: truth,
    repeat_state: text,
  });
  const history = z.object({
    items: z.array(z.object({ played_at: text, track: playable.nullable() })),
    cursors: z.object({ after: text, before: text }).nullish(),
  });
  const queue = z.object({ currently_playing: playable.nullish(), queue: z.array(playable.nullable()) });
  const playlistEntry = z.object({ added_at: text, item: playable.nullish() });
  const saved = z.object({ added_at: text, track: playable.nullish(), album: album.nullish() });

  const found = {
    track: playable,
    album,
    artist: entity,
    playlist,
    show: entity,
    episode: playable,
    audiobook: entity.extend({ authors: artists }),
  };

  return { playable, album, playlist, device, playerState, history, queue, playlistEntry, saved, found };
}

export function outputSchemas() {
  const { playable, album, playlist, device, playerState, history, queue, playlistEntry, saved, found } =
    spotifyObjects();

  return {
    playback: result({ ...playerState.shape, ...history.shape, has_active_device: z.boolean(), message: z.string() }),
    devices: result({ devices: z.array(device) }),
    queue: result({ ...queue.shape, uri: z.string() }),
    search: z.object(Object.fromEntries(Object.entries(found).map(([type, item]) => [`${type}s`, listing(item)])))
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

/** Which fields are there depends on the action. */
function result(fields: z.ZodRawShape) {
  return z.object({ success: z.boolean(), action: z.string(), ...fields }).partial();
}
