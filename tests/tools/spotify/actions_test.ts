import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { apiError, idOf, mockSpotify, range, spotifyAuthJson, trackUri } from "../../support/spotify.ts";
import { dotenv } from "../../support/stand_in.ts";

const ID = idOf(1);
const TRACK = {
  id: ID,
  uri: trackUri(1),
  name: "track 1",
  artists: [{ name: "artist 1", uri: `spotify:artist:${ID}` }],
  album: { name: "album 1", uri: `spotify:album:${ID}` },
  duration_ms: 1000,
};

Deno.test("the Spotify tools", async (test) => {
  await using spotify = mockSpotify();
  const homeFiles = { ...dotenv(spotify.variables), "auth.json": spotifyAuthJson() };
  await using t = await testRuntime({ homeFiles, toolsets: ["spotify"] });

  function call(name, args) {
    spotify.requests.length = 0;
    return t.call(`spotify_${name}`, args);
  }
  const sent = () =>
    spotify.requests.map(({ method, path, query, json }) => [`${method} ${path.slice(3)}`, query, json]);
  const step = (name, body) => test.step(name, () => body().finally(() => spotify.override = undefined));

  await step("each command is one request", async () => {
    const playlist = `spotify:playlist:${ID}`;
    const cases = [
      ["playback", { action: "play" }, "PUT /me/player/play", {}],
      ["playback", { action: "play", uris: ID }, "PUT /me/player/play", {}, { uris: [trackUri(1)] }],
      [
        "playback",
        { action: "play", context_uri: playlist, offset: { position: 0, uri: null }, position_ms: 0, device_id: "d&1" },
        "PUT /me/player/play",
        { device_id: "d&1" },
        { context_uri: playlist, offset: { position: 0 }, position_ms: 0 },
      ],
      ["playback", { action: "pause" }, "PUT /me/player/pause", {}],
      ["playback", { action: "play", device_id: "", context_uri: "", uris: "", market: "" }, "PUT /me/player/play", {}],
      ["playback", { action: "next" }, "POST /me/player/next", {}],
      ["playback", { action: "previous" }, "POST /me/player/previous", {}],
      ["playback", { action: "seek", position_ms: 0 }, "PUT /me/player/seek", { position_ms: "0" }],
      ["playback", { action: "set_repeat", state: "Track" }, "PUT /me/player/repeat", { state: "track" }],
      ["playback", { action: "set_shuffle", state: false }, "PUT /me/player/shuffle", { state: "false" }],
      ["playback", { action: "set_shuffle", state: "on" }, "PUT /me/player/shuffle", { state: "true" }],
      ["playback", { action: "set_volume", volume_percent: 0 }, "PUT /me/player/volume", { volume_percent: "0" }],
      ["devices", { action: "transfer", device_id: "d1" }, "PUT /me/player", {}, { device_ids: ["d1"] }],
      ["playlists", { action: "update_details", id: ID, public: false }, `PUT /playlists/${ID}`, {}, { public: false }],
    ];

    for (const [name, args, route, query, json] of cases) {
      assert.deepEqual(await call(name, args), { success: true, action: args.action });
      assert.deepEqual(sent(), [[route, query, json]]);
    }
  });

  await step("the player's state is trimmed", async () => {
    const playing = { is_playing: true, progress_ms: 5, item: TRACK };

    assert.deepEqual(await call("playback", {}), { has_active_device: true, ...playing });
    assert.deepEqual(await call("playback", { action: "get_currently_playing" }), playing);
    assert.deepEqual(sent()[0][1], { additional_types: "track,episode" });
    assert.deepEqual((await call("queue", {})).currently_playing, TRACK);
    assert.deepEqual(await call("devices", {}), {
      devices: [{ id: "d1", name: "Kitchen", type: "Speaker", is_active: false }],
    });
    assert.deepEqual(await call("playback", { action: "recently_played", limit: 80, before: 7 }), {
      items: [{ played_at: "2026-01-01T00:00:00Z", track: TRACK }],
      cursors: { after: "2", before: "1" },
    });
    assert.deepEqual(sent()[0][1], { limit: "50", before: "7" });
  });

  await step("a 204 means that nothing is playing", async () => {
    spotify.override = () => new Response(null, { status: 204 });
    const idle = { is_playing: false, item: null, message: "Spotify is not playing on any device." };

    assert.deepEqual(await call("playback", {}), { has_active_device: false, ...idle });
    assert.deepEqual(await call("playback", { action: "get_currently_playing" }), idle);
    assert.deepEqual(await call("queue", {}), { currently_playing: null, queue: [] });
  });

  await step("ids, URIs and links are all taken", async () => {
    const links = [`https://open.spotify.com/intl-de/track/${ID}?si=a/b`, `open.spotify.com/embed/track/${ID}/`];

    for (const uri of [` ${ID}\n`, trackUri(1), ...links]) {
      assert.deepEqual(await call("queue", { action: "add", uri }), { success: true, action: "add", uri: trackUri(1) });
      assert.deepEqual(sent(), [["POST /me/player/queue", { uri: trackUri(1) }, undefined]]);
    }
  });

  await step("bad input is refused before any request", async () => {
    const notIds = ["", "..", "../me", `${ID}/tracks`, `${ID}?a=b`, "spotify:album:%2e", `https://a.test/album/${ID}`];
    const cases = [
      ...notIds.map((album_id) => ["albums", { album_id }, /is not a Spotify id/]),
      ["albums", { id: trackUri(1) }, /is of the type track. Expected: album/],
      ["playback", { action: "play", context_uri: ID }, /Give a URI/],
      ["playback", { action: "play", context_uri: `spotify:album:${ID}`, uris: [ID] }, /not both/],
      ["playback", { action: "play", uris: [] }, /uris/],
      ["playback", { action: "seek" }, /position_ms: seek needs it/],
      ["playback", { action: "set_repeat", state: true }, /track, context or off/],
      ["playback", { action: "set_volume", volume_percent: 101 }, /volume_percent/],
      ["playlists", { action: "create" }, /name: create needs it/],
      ["playlists", { action: "create", name: "a", public: true, collaborative: true }, /cannot be public/],
      ["playlists", { action: "update_details", playlist_id: ID }, /what is to change/],
      ["library", { kind: "tracks", action: "save", uris: [...range(50).map(idOf), "no such"] }, /"no such"/],
      ["search", { query: " " }, /blank/],
    ];

    for (const [name, args, message] of cases) {
      await assert.rejects(call(name, args), { code: "invalid_arguments", message });
      assert.deepEqual(sent(), []);
    }
  });

  await step("a search pages by tens, through the types that have more", async () => {
    const query = "R&B #1 artist:周杰伦";
    const { tracks, albums, playlists } = await call("search", { query, types: "track,album,playlist", limit: 25 });

    assert.deepEqual([tracks.items.length, tracks.items[1], tracks.next_offset], [25, TRACK, 25]);
    assert.deepEqual([albums.items.length, albums.next_offset, playlists.items.length], [3, null, 1]);
    assert.deepEqual(sent().map(([, query]) => query), [
      { q: query, type: "track,album,playlist", limit: "10", offset: "0" },
      { q: query, type: "track", limit: "10", offset: "10" },
      { q: query, type: "track", limit: "5", offset: "20" },
    ]);

    const deepest = (await call("search", { query, type: "track", offset: 995 })).tracks;
    assert.deepEqual([deepest.items.length, deepest.next_offset], [5, null]);
  });

  await step("lists page up to the limit", async () => {
    const liked = await call("library", { kind: "tracks", limit: 110, offset: 1 });
    assert.deepEqual(liked.items.map(({ track }) => track.uri), range(110, 1).map(trackUri));
    assert.deepEqual([liked.total, liked.next_offset, sent().length], [130, 111, 3]);

    assert.deepEqual(await call("library", { kind: "albums" }), { items: [], total: 0, next_offset: null });
    assert.deepEqual((await call("playlists", {})).items.map(({ items }) => items), Array(3).fill({ total: 120 }));

    const tracks = await call("albums", { action: "tracks", album_id: ID, limit: 1000 });
    assert.deepEqual([tracks.items.length, tracks.next_offset, sent().length], [60, null, 2]);

    const album = await call("albums", { album_id: ID });
    assert.deepEqual([album.name, album.tracks.items.length, album.tracks.next_offset], ["album 1", 20, 20]);
  });

  await step("a playlist comes with its contents, if Spotify shows them", async () => {
    const { name, items } = await call("playlists", { action: "get", playlist_id: ID, limit: 200 });
    assert.deepEqual([name, items.total, items.items[1].item], ["playlist 1", 120, null]);
    assert.equal(items.items[119].item.uri, trackUri(119));

    spotify.override = ({ path }) => path.endsWith("/items") ? apiError(403, "Forbidden") : undefined;
    assert.match((await call("playlists", { action: "get", playlist_id: ID })).message, /does not show/);
  });

  await step("writes go in batches, in order", async () => {
    const uris = range(150).map(trackUri);

    const added = await call("playlists", { action: "add_items", playlist_id: ID, uris, position: 0 });
    assert.deepEqual(added, { success: true, action: "add_items", count: 150, snapshot_id: "snapshot-2" });
    assert.deepEqual(sent(), [
      [`POST /playlists/${ID}/items`, {}, { uris: uris.slice(0, 100), position: 0 }],
      [`POST /playlists/${ID}/items`, {}, { uris: uris.slice(100), position: 100 }],
    ]);

    await call("playlists", { action: "remove_items", playlist_id: ID, uris, snapshot_id: "given" });
    assert.deepEqual(sent().map(([, , json]) => json.snapshot_id), ["given", "snapshot-1"]);
    assert.deepEqual(sent().flatMap(([, , json]) => json.items), uris.map((uri) => ({ uri })));

    await call("library", { kind: "tracks", action: "save", items: uris });
    assert.deepEqual(sent().map(([route]) => route), Array(4).fill("PUT /me/library"));
    assert.equal(sent().map(([, query]) => query.uris).join(), uris.join());

    await call("library", { kind: "albums", action: "remove", ids: [ID] });
    assert.deepEqual(sent(), [["DELETE /me/library", { uris: `spotify:album:${ID}` }, undefined]]);

    spotify.override = () => spotify.requests.length === 2 ? apiError(500, "Server error") : undefined;
    await assert.rejects(call("library", { kind: "tracks", action: "save", uris }), {
      message: "The first 40 of 150 items were done. Then: Spotify answered 500: Server error.",
    });
  });

  await step("a new playlist is private, and has the items given", async () => {
    const made = await call("playlists", { action: "create", name: "Mine", uris: [ID] });

    assert.deepEqual([made.id, made.name, made.count], [idOf(9), "Mine", 1]);
    assert.deepEqual(sent(), [
      ["POST /me/playlists", {}, { name: "Mine", public: false }],
      [`POST /playlists/${idOf(9)}/items`, {}, { uris: [trackUri(1)] }],
    ]);
  });

  await step("the player's errors say what to do", async () => {
    const refuse = (...how) => spotify.override = ({ method }) => method === "GET" ? undefined : apiError(...how);

    refuse(404, "Player command failed: No active device found", "NO_ACTIVE_DEVICE");
    await assert.rejects(call("playback", { action: "play" }), {
      code: "not_found",
      message: /No active device found\. Give one of these as device_id: d1 \(Kitchen\)\.$/,
    });

    refuse(403, "Player command failed: Premium required", "PREMIUM_REQUIRED");
    await assert.rejects(call("playback", { action: "play" }), {
      code: "unavailable",
      message: /needs Spotify Premium/,
    });

    refuse(403, "Player command failed: Restriction violated", "UNKNOWN");
    assert.deepEqual(await call("playback", { action: "play" }), { success: true, action: "play" });
    await assert.rejects(call("playback", { action: "pause" }), { code: "failed", message: /cannot do that now/ });
  });

  await step("a short 429 is waited out, and a long one is reported", async () => {
    const tooMany = (wait, reason) => apiError(429, "Too many requests", reason, { "retry-after": wait });

    spotify.override = () => spotify.requests.length === 1 ? tooMany("0") : undefined;
    assert.equal((await call("playback", { action: "next" })).success, true);
    assert.equal(sent().length, 2);

    spotify.override = () => tooMany("3600", "QUOTA_EXCEEDED");
    await assert.rejects(call("devices", {}), { code: "limit_exceeded", message: /quota is used up.* in 3600 s/ });
  });

  await step("a malformed answer is a failure", async () => {
    for (const body of ["", "<html>", '{"tracks":{"items":3}}']) {
      spotify.override = () => new Response(body);
      await assert.rejects(call("search", { query: "a" }), { code: "failed", message: /not as documented/ });
    }
  });
});
