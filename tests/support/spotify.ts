import { createHash } from "node:crypto";
import { mockServer } from "./stand_in.ts";

export const CLIENT_ID = "my-spotify-app";

export const idOf = (number) => String(number).padStart(22, "A");
export const trackUri = (number) => `spotify:track:${idOf(number)}`;
export const range = (length, start = 0) => Array.from({ length }, (_, index) => start + index);

export function apiError(status, message, reason, headers) {
  return Response.json({ error: { status, message, reason } }, { status, headers });
}

/** An object as Spotify sends it, with some of what no model needs. */
function entity(type, number, fields) {
  const id = idOf(number);
  return { type, id, uri: `spotify:${type}:${id}`, name: `${type} ${number}`, href: "...", images: [], ...fields };
}

const artists = [entity("artist", 1)];
const album = (number) => entity("album", number, { artists, release_date: "1959-08-17", total_tracks: 60 });
const track = (number) => entity("track", number, { artists, album: album(1), duration_ms: 1000, preview_url: null });
const playlist = (number) => entity("playlist", number, { public: false, items: { href: "...", total: 120 } });

/** `auth.json`, with a login that the mock knows. */
export function spotifyAuthJson(fields) {
  const tokens = { access_token: "access-token-0", refresh_token: "refresh-token-0" };
  const spotify = { client_id: CLIENT_ID, ...tokens, expires_at: "2999-01-01T00:00:00+00:00", ...fields };
  return JSON.stringify({ version: 1, providers: { spotify } });
}

/** Spotify's accounts service and its Web API, with the endpoints and the caps that it has had since February 2026. */
export function mockSpotify() {
  const server = mockServer((request) => request.path.startsWith("/v1/") ? api(request) : accounts(request));
  let authorization;

  function accounts({ path, query, text }) {
    if (path === "/authorize") {
      authorization = query;
      return Response.redirect(`${query.redirect_uri}?code=the-code&state=${query.state}`);
    }
    if (path !== "/api/token") return undefined;

    const form = Object.fromEntries(new URLSearchParams(text));
    const isGood = form.grant_type === "refresh_token"
      ? form.refresh_token === `refresh-token-${server.issued}`
      : form.grant_type === "authorization_code" && form.code === "the-code" &&
        form.redirect_uri === authorization.redirect_uri && authorization.code_challenge_method === "S256" &&
        createHash("sha256").update(form.code_verifier).digest("base64url") === authorization.code_challenge;

    if (form.client_id !== CLIENT_ID) return Response.json({ error: "invalid_client" }, { status: 400 });
    if (!isGood) return Response.json({ error: "invalid_grant" }, { status: 400 });

    const serial = ++server.issued;
    const tokens = { access_token: `access-token-${serial}`, refresh_token: `refresh-token-${serial}` };
    return { ...tokens, token_type: "Bearer", expires_in: 3600 };
  }

  function api({ method, path, query, headers, json }) {
    if (headers.authorization !== `Bearer access-token-${server.issued}`) return apiError(401, "Invalid access token");
    if (/^P/.test(method) && !headers["content-length"]) return new Response("", { status: 411 });

    const [limit, offset] = [Number(query.limit ?? 20), Number(query.offset ?? 0)];
    if (limit > (path === "/v1/search" ? 10 : 50)) return apiError(400, "Invalid limit");
    if (query.uris?.split(",").length > 40 || (json?.uris ?? json?.items)?.length > 100) {
      return apiError(400, "Too many");
    }

    const page = (total, make) => ({
      items: range(total).slice(offset, offset + limit).map(make),
      next: offset + limit < total ? `${server.url}/not-to-be-followed` : null,
      total,
      limit,
      offset,
    });
    const found = {
      track: page(1000, track),
      album: page(3, album),
      playlist: page(2, (number) => number === 0 ? null : playlist(number)),
    };
    const added_at = "2026-01-01T00:00:00Z";

    const route = `${method} ${path.slice(3).replace(/\w{22}/, "ID")}`;
    if (
      /^(PUT \/me\/player(\/(play|pause|seek|repeat|shuffle|volume))?|POST \/me\/player\/(next|previous|queue))$/.test(
        route,
      )
    ) {
      return new Response(null, { status: 204 });
    }

    switch (route) {
      case "GET /me/player":
      case "GET /me/player/currently-playing":
        return { is_playing: true, progress_ms: 5, item: track(1), actions: {} };
      case "GET /me/player/devices":
        return { devices: [{ id: "d1", name: "Kitchen", type: "Speaker", is_active: false, supports_volume: true }] };
      case "GET /me/player/queue":
        return { currently_playing: track(1), queue: [track(2)] };
      case "GET /me/player/recently-played":
        return {
          items: [{ played_at: added_at, track: track(1), context: null }],
          cursors: { after: "2", before: "1" },
        };
      case "GET /search":
        if (offset + limit > 1000) return apiError(400, "Limit + Offset exceeds maximum of 1000");
        return Object.fromEntries(query.type.split(",").map((type) => [`${type}s`, found[type]]));
      case "GET /me/playlists":
        return page(3, playlist);
      case "POST /me/playlists":
        return Response.json({ ...playlist(9), ...json }, { status: 201 });
      case "GET /playlists/ID":
        return playlist(1);
      case "GET /playlists/ID/items":
        return page(120, (number) => ({ added_at, is_local: false, item: number === 1 ? null : track(number) }));
      case "POST /playlists/ID/items":
      case "DELETE /playlists/ID/items":
        return { snapshot_id: `snapshot-${server.requests.length}` };
      case "GET /albums/ID":
        return album(1);
      case "GET /albums/ID/tracks":
        return page(60, track);
      case "GET /me/tracks":
        return page(130, (number) => ({ added_at, track: track(number) }));
      case "GET /me/albums":
        return page(0, album);
      case "PUT /playlists/ID":
      case "PUT /me/library":
      case "DELETE /me/library":
        return new Response("");
    }
  }

  return Object.assign(server, {
    /** Only the latest tokens are valid. */
    issued: 0,
    variables: { SPOTIFY_BASE_URL: `${server.url}/v1`, SPOTIFY_ACCOUNTS_BASE_URL: server.url },
  });
}
