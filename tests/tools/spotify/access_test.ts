import assert from "node:assert/strict";
import { join } from "node:path";
import { testRuntime } from "../../support/runtime.ts";
import { apiError, idOf, mockSpotify, spotifyAuthJson } from "../../support/spotify.ts";
import { dotenv } from "../../support/stand_in.ts";

Deno.test("the login to Spotify", async (test) => {
  await using spotify = mockSpotify();
  await using t = await testRuntime({ homeFiles: dotenv(spotify.variables), toolsets: ["spotify"] });

  const path = join(t.home, "auth.json");
  const stored = () => JSON.parse(Deno.readTextFileSync(path)).providers.spotify;
  const paths = () => spotify.requests.map(({ path }) => path);
  const devices = () => t.call("spotify_devices", {});
  const mustLogIn = { code: "unavailable", message: /Log in with `talaria login spotify`\.$/ };

  function start(fields) {
    Object.assign(spotify, { issued: 0, requests: [], override: undefined });
    Deno.writeTextFileSync(path, spotifyAuthJson(fields));
  }

  await test.step("the tools are unavailable until there is one", async () => {
    await assert.rejects(devices(), mustLogIn);
    assert.deepEqual(paths(), []);

    start();
    assert.equal((await devices()).devices.length, 1);
  });

  await test.step("an expired token is renewed first", async () => {
    start({ expires_at: "2020-01-01T00:00:00+00:00" });
    await devices();

    assert.deepEqual(paths(), ["/api/token", "/v1/me/player/devices"]);
    assert.equal(stored().refresh_token, "refresh-token-1");
  });

  await test.step("a refused token is renewed once for all the calls in flight", async () => {
    start({ access_token: "withdrawn-token" });
    await Promise.all(Array.from({ length: 5 }, devices));

    assert.equal(paths().filter((path) => path === "/api/token").length, 1);
  });

  await test.step("a second 401 is final", async () => {
    start();
    spotify.override = ({ path }) => path.startsWith("/v1/") ? apiError(401, "Invalid access token") : undefined;

    await assert.rejects(devices(), mustLogIn);
    assert.deepEqual(paths(), ["/v1/me/player/devices", "/api/token", "/v1/me/player/devices"]);
  });

  await test.step("an outage of the accounts service keeps the login", async () => {
    start({ access_token: "withdrawn-token" });
    spotify.override = ({ path }) => path === "/api/token" ? new Response("", { status: 503 }) : undefined;
    await assert.rejects(devices(), { code: "failed", message: "Spotify answered 503." });

    spotify.override = undefined;
    assert.equal((await devices()).devices.length, 1);
  });

  await test.step("a revoked login is forgotten", async () => {
    start({ access_token: "withdrawn-token", refresh_token: "withdrawn-too" });

    await assert.rejects(devices(), mustLogIn);
    assert.equal(stored(), undefined);
  });
});

Deno.test("under safe the Spotify tools read, and change nothing", async () => {
  await using spotify = mockSpotify();
  const homeFiles = { ...dotenv(spotify.variables), "auth.json": spotifyAuthJson() };
  await using t = await testRuntime({ homeFiles, toolsets: ["spotify", "safe"] });
  const id = idOf(1);

  for (const action of ["get_state", "get_currently_playing", "recently_played"]) {
    await t.call("spotify_playback", { action });
  }
  for (const name of ["devices", "queue", "playlists"]) await t.call(`spotify_${name}`, {});
  await t.call("spotify_search", { query: "a" });
  await t.call("spotify_albums", { action: "tracks", id });
  await t.call("spotify_library", { kind: "tracks" });

  const writes = {
    spotify_playback: { action: "pause" },
    spotify_devices: { action: "transfer", device_id: "d1" },
    spotify_queue: { action: "add", uri: id },
    spotify_playlists: { action: "create", name: "a" },
    spotify_library: { kind: "tracks", action: "remove", ids: [id] },
  };
  for (const [name, args] of Object.entries(writes)) await assert.rejects(t.call(name, args), { code: "denied" });

  assert.deepEqual(new Set(spotify.requests.map(({ method }) => method)), new Set(["GET"]));
});
