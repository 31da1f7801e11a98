import { z } from "zod";
import { ServiceError } from "../../backends/http/hosted_service.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { SpotifyApi } from "./api.ts";
import type { Arguments } from "./input_schemas.ts";
import { inBatches, readListing } from "./paging.ts";
import { spotifyObjects } from "./result_schemas.ts";
import { playableUri, referenceTo } from "./uri.ts";

const { playable, playlist, playlistEntry } = spotifyObjects();

const BATCH_SIZE = 100;

const details = playlist.omit({ items: true }).extend({ id: z.string().regex(/^[A-Za-z\d]+$/, "Expected an id") });
const snapshot = z.object({ snapshot_id: z.string() });

/** Apps of Spotify's business tier may still get the field's older name. */
const entry = playlistEntry.extend({ track: playable.nullish().catch(null) })
  .transform(({ added_at = null, item, track }) => ({ added_at, item: item ?? track ?? null }));

type Args = Arguments<"playlists">;

export async function playlists(api: SpotifyApi, args: Args) {
  const { action, limit, offset } = args;
  if (action === "list") return await readListing(api, "/me/playlists", { limit, offset }, playlist);
  if (action === "create") return { success: true, action, ...await create(api, args) };

  const path = `/playlists/${referenceTo("playlist", args.playlist_id, "playlist_id").id}`;
  if (action === "get") return await read(api, path, args);

  if (action === "update_details") {
    await api.command("PUT", path, { json: checkedDetails(args) });
    return { success: true, action };
  }

  const uris = args.uris.map((given) => playableUri(given, "uris"));
  const change = action === "add_items" ? add(api, path, uris, args.position) : remove(api, path, uris, args);
  return { success: true, action, ...await change };
}

async function read(api: SpotifyApi, path: string, { limit, offset, market }: Args) {
  const about = await api.get(path, { market }, details);

  try {
    const query = { limit, offset, market, additional_types: "track,episode" };
    return { ...about, items: await readListing(api, `${path}/items`, query, entry) };
  } catch (error) {
    if (!(error instanceof ServiceError && error.code === "denied")) throw error;
    return {
      ...about,
      message: "Spotify does not show this playlist's contents to this user. It can still be played.",
    };
  }
}

async function create(api: SpotifyApi, args: Args) {
  const uris = args.uris?.map((given) => playableUri(given, "uris"));

  // Spotify would make the playlist public by default.
  const created = await api.write(
    "POST",
    "/me/playlists",
    { ...checkedDetails(args), public: args.public ?? false },
    details,
  );
  if (!uris) return created;

  try {
    return { ...created, ...await add(api, `/playlists/${created.id}`, uris) };
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    throw new ToolError(error.code, `The playlist ${created.id} was created, but not filled. ${error.message}`);
  }
}

async function add(api: SpotifyApi, path: string, uris: string[], position?: number) {
  let snapshot_id: string | undefined;

  await inBatches(uris, BATCH_SIZE, async (batch, start) => {
    const json = { uris: batch, position: position === undefined ? undefined : position + start };
    ({ snapshot_id } = await api.write("POST", `${path}/items`, json, snapshot));
  });
  return { count: uris.length, snapshot_id };
}

async function remove(api: SpotifyApi, path: string, uris: string[], { snapshot_id }: Args) {
  await inBatches(uris, BATCH_SIZE, async (batch) => {
    const json = { items: batch.map((uri) => ({ uri })), snapshot_id };
    ({ snapshot_id } = await api.write("DELETE", `${path}/items`, json, snapshot));
  });
  return { count: uris.length, snapshot_id };
}

function checkedDetails({ name, description, public: isPublic, collaborative }: Args) {
  const given = { name, description, public: isPublic, collaborative };

  if (Object.values(given).every((value) => value === undefined)) {
    throw new ToolError("invalid_arguments", "Give what is to change: name, description, public or collaborative.");
  }
  if (isPublic && collaborative) {
    throw new ToolError("invalid_arguments", "A collaborative playlist cannot be public. Set public to false.");
  }
  return given;
}
