import assert from "node:assert/strict";
import { join } from "node:path";
import { testCli } from "../support/cli.ts";
import { mockPortal } from "../support/portal.ts";
import { CLIENT_ID, mockSpotify } from "../support/spotify.ts";
import { dotenv } from "../support/stand_in.ts";

Deno.test("talaria login and talaria logout", async (test) => {
  await using spotify = mockSpotify();
  await using portal = mockPortal();
  await using t = await testCli();

  const path = join(t.home, "auth.json");
  const storedToken = (name) => JSON.parse(Deno.readTextFileSync(path)).providers[name]?.access_token;

  function redirectTo(SPOTIFY_REDIRECT_URI) {
    const variables = { ...spotify.variables, SPOTIFY_REDIRECT_URI, NOUS_PORTAL_BASE_URL: portal.url };
    Deno.writeTextFileSync(join(t.home, ".env"), dotenv(variables)[".env"]);
  }
  redirectTo("http://127.0.0.1/callback");

  /** Starts a login, agrees at Spotify, and gives the address that the browser is sent back to. */
  async function agree(...flags) {
    const login = t.startInTerminal(["login", "spotify", ...flags]);
    const [url] = /http\S+\/authorize\S+/.exec(await login.sees("Waiting..."));

    const response = await fetch(url, { redirect: "manual" });
    await response.body?.cancel();
    return { login, back: response.headers.get("location") };
  }

  async function visit(url) {
    const response = await fetch(url);
    await response.body.cancel();
    return response.status;
  }

  await test.step("without an app, it says how to make one", async () => {
    const { code, stderr } = await t.run(["login", "spotify"]);
    assert.equal(code, 2);
    assert.match(stderr, /dashboard with the redirect URI http:\/\/127.0.0.1\/callback, then .*--client-id/);
  });

  await test.step("the redirect logs in, and other visits do not", async () => {
    const { login, back } = await agree("--client-id", CLIENT_ID);

    assert.equal(await visit(new URL("/favicon.ico", back)), 404);
    assert.equal(await visit(back.replace("state=", "state=other")), 400);
    assert.equal(await visit(back), 200);

    assert.deepEqual([(await login.ended()).code, storedToken("spotify")], [0, "access-token-1"]);
    assert.equal(Deno.statSync(path).mode & 0o777, 0o600);
  });

  await test.step("Ctrl-C, a refusal and the time limit leave that login as it is", async () => {
    const interrupted = await agree();
    await interrupted.login.type("\x03");
    assert.equal((await interrupted.login.ended()).code, 130);

    const declined = await agree();
    assert.equal(await visit(declined.back.replace("code=the-code", "error=access_denied")), 200);
    assert.match((await declined.login.ended()).stdout, /error: The login was declined at Spotify/);

    const late = await t.run(["login", "spotify", "--timeout", "1"]);
    assert.deepEqual([late.code, storedToken("spotify")], [1, "access-token-1"]);
    assert.match(late.stderr, /Spotify sent no answer in 1 s/);
  });

  await test.step("the address can be pasted, even when the port is taken", async () => {
    redirectTo(`${spotify.url}/callback`);
    const { login, back } = await agree();
    await login.sees("Cannot listen at");

    await login.type("the-code\n");
    await login.sees("Paste the whole address");
    await login.type(`${back}\n`);

    assert.deepEqual([(await login.ended()).code, storedToken("spotify")], [0, "access-token-2"]);
  });

  await test.step("each service has a login of its own", async () => {
    assert.match((await t.run(["login", "nous"])).stderr, /Logged in to Nous Portal.\n$/);
    assert.deepEqual(await t.run(["logout", "spotify", "--json"]), {
      code: 0,
      stdout: '{"logged_in":false}\n',
      stderr: "Logged out of Spotify.\n",
    });
    assert.deepEqual([storedToken("spotify"), storedToken("nous")], [undefined, "access-token-1"]);

    assert.equal((await t.run(["logout", "nous"])).stderr, "Logged out of Nous Portal.\n");
    assert.equal(storedToken("nous"), undefined);
  });
});
