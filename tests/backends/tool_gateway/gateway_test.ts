import assert from "node:assert/strict";
import { join } from "node:path";
import { ToolGateway } from "../../../backends/tool_gateway/gateway.ts";
import { logInToPortal } from "../../../backends/tool_gateway/nous_portal.ts";
import { Secrets } from "../../../runtime/lib/secrets.ts";
import { modelServer } from "../../support/model_server.ts";
import { authJson, mockPortal, oauthError } from "../../support/portal.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";
import { dotenv } from "../../support/stand_in.ts";

const { signal } = new AbortController();
const ADVICE = "Log in with `talaria model --login`.";

/** A gateway whose login expires in `seconds`; without that, one with no login. */
async function testGateway(seconds, changes) {
  const stack = new AsyncDisposableStack();
  const portal = stack.use(mockPortal());
  const files = seconds === undefined ? {} : { "auth.json": authJson(portal, seconds, changes) };
  const home = stack.use(await scratchFolder(files)).path;

  const env = { NOUS_PORTAL_BASE_URL: portal.url };
  const secrets = new Secrets({ secrets: {}, env: {}, passed: [] });
  const open = (more) => new ToolGateway({ home, env: { ...env, ...more }, secrets });
  const gateway = open();
  const path = join(home, "auth.json");
  const [pauses, prompts] = [[], []];

  return {
    ...{ portal, home, path, secrets, open, gateway, pauses, prompts },
    stored: () => JSON.parse(Deno.readTextFileSync(path)),
    logIn: () =>
      logInToPortal(gateway.login, env, {
        signal,
        onCode: (prompt) => prompts.push(prompt),
        pause: (seconds) => pauses.push(seconds),
      }),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

Deno.test("a token that lasts is used as it is, and is a secret from the start", async () => {
  await using t = await testGateway(130);

  assert.equal(t.secrets.mask("refresh-token-1"), "[secret nous refresh_token]");
  assert.equal(await t.gateway.token(signal), "access-token-1");
  assert.equal(await t.open({ TOOL_GATEWAY_USER_TOKEN: "given" }).token(signal), "given");
  assert.deepEqual(t.portal.requests, []);
});

Deno.test("a login is noticed when it is made, and when it is gone", async () => {
  await using t = await testGateway();
  assert.equal(t.gateway.isLoggedIn, false);
  await assert.rejects(t.gateway.token(signal), {
    code: "unavailable",
    message: `You are not logged in to Nous Portal. ${ADVICE}`,
  });

  await Deno.writeTextFile(t.path, authJson(t.portal, 3600));
  assert.equal(t.gateway.isLoggedIn, true);

  assert.equal(await t.open().login.logOut(), true);
  assert.equal(t.gateway.isLoggedIn, false);
  assert.deepEqual(t.stored().providers, { other: { note: "kept" } });
});

Deno.test("callers that share nothing but the file renew a token once between them", async () => {
  await using t = await testGateway(110, { note: "kept too" });
  const gateways = [t.gateway, t.gateway, t.open(), t.open(), t.open()];

  const tokens = await Promise.all(gateways.map((gateway) => gateway.token(signal)));

  assert.deepEqual(tokens, Array(5).fill("access-token-2"));
  assert.equal(t.portal.requests.length, 1);
  const { active_provider, providers: { nous, other } } = t.stored();
  assert.deepEqual([active_provider, other.note], ["nous", "kept"]);
  assert.deepEqual([nous.refresh_token, nous.note], ["refresh-token-2", "kept too"]);
  assert.equal(Deno.statSync(t.path).mode & 0o777, 0o600);
  assert.equal(t.secrets.mask("access-token-2"), "[secret nous access_token]");
});

Deno.test("a caller that gives up does not lose the new refresh token", async () => {
  await using t = await testGateway(0);
  const [stop, gaveUp] = [new AbortController(), Promise.withResolvers()];
  t.portal.override = () => (stop.abort(new Error("Stop")), gaveUp.promise);

  await assert.rejects(t.gateway.token(stop.signal), { message: "Stop" });
  gaveUp.resolve();

  assert.equal(await t.open().token(signal), "access-token-2");
  assert.equal(t.portal.requests.length, 1);
});

Deno.test("a revoked login is forgotten, and says how to log in again", async () => {
  await using t = await testGateway(60, { refresh_token: "spent-token" });

  await assert.rejects(t.gateway.token(signal), {
    code: "unavailable",
    message: `The login to Nous Portal has expired or was revoked. ${ADVICE}`,
  });
  assert.equal(t.gateway.isLoggedIn, false);
});

Deno.test("a portal in trouble costs neither the login nor a token that still works", async () => {
  await using t = await testGateway(60);
  const troubles = [
    [() => oauthError("server_error", 500), "failed", "Nous Portal answered 500: server_error."],
    [() => oauthError("busy", 429), "limit_exceeded", "Nous Portal answered 429: busy. Try again later."],
    [() => new Response(""), "failed", /not as documented/],
    [() => ({ access_token: 5 }), "failed", /not as documented. access_token/],
  ];

  for (const [answer, code, message] of troubles) {
    t.portal.override = answer;
    await Deno.writeTextFile(t.path, authJson(t.portal, 60));
    assert.equal(await t.gateway.token(signal), "access-token-1");

    await Deno.writeTextFile(t.path, authJson(t.portal, -1));
    await assert.rejects(t.gateway.token(signal), { code, message });
  }
  t.portal.override = undefined;
  assert.equal(await t.gateway.token(signal), "access-token-2");
});

Deno.test("the device login polls at the portal's pace, through a hiccup", async () => {
  await using t = await testGateway();
  t.portal.polls = ["authorization_pending", new Response("", { status: 502 }), "slow_down", "authorization_pending"];

  await t.logIn();

  assert.deepEqual(t.prompts, [{ url: `${t.portal.url}/device?code=WXYZ-1234`, code: "WXYZ-1234" }]);
  assert.deepEqual(t.pauses, [0.1, 0.1, 0.2, 5.1, 5.1]);
  const { obtained_at: _obtained, expires_at, ...entry } = t.stored().providers.nous;
  assert.equal(Math.round((Date.parse(expires_at) - Date.now()) / 60_000), 60);
  assert.deepEqual(entry, {
    portal_base_url: t.portal.url,
    client_id: "hermes-cli",
    scope: "inference:invoke",
    access_token: "access-token-1",
    refresh_token: "refresh-token-1",
    token_type: "Bearer",
    expires_in: 3600,
  });
});

Deno.test("a device login that fails says why, and a damaged file is left alone", async () => {
  await using t = await testGateway();
  const reasons = {
    access_denied: "The login was declined at Nous Portal.",
    expired_token: `The code expired before it was confirmed. ${ADVICE}`,
    invalid_request: "Nous Portal answered 400: invalid_request.",
  };

  for (const [error, message] of Object.entries(reasons)) {
    t.portal.polls = [error];
    await assert.rejects(t.logIn(), { message });
  }

  await Deno.writeTextFile(t.path, "{ broken");
  assert.equal(t.gateway.isLoggedIn, false);
  await assert.rejects(t.logIn(), /auth.json is not a JSON object/);
  assert.equal(await Deno.readTextFile(t.path), "{ broken");
});

Deno.test("the provider nous sends the login's token to the portal's endpoint, and to no other", async () => {
  await using portal = mockPortal();
  await using inference = modelServer(() => "Hello.");
  await using elsewhere = modelServer(() => "Hello.");
  await using t = await testRuntime({
    config: { model: { default: "large", provider: "nous" } },
    homeFiles: dotenv({ NOUS_INFERENCE_BASE_URL: inference.url }),
  });
  await assert.rejects(t.runtime.chat(), { message: `You are not logged in to Nous Portal. ${ADVICE}` });

  const write = (...how) => Deno.writeTextFile(join(t.home, "auth.json"), authJson(portal, ...how));
  await write(3600);
  await using chat = await t.runtime.chat();
  await chat.send("Hi");
  await write(10);
  await chat.send("Hi");
  await write(10, { refresh_token: "spent-token" });
  assert.match(JSON.stringify(await chat.send("Hi")), /was revoked. Log in with/);

  assert.deepEqual(inference.requests.map(({ headers }) => headers.authorization), [
    "Bearer access-token-1",
    "Bearer access-token-2",
  ]);

  await write(3600);
  await using other = await t.runtime.chat({ baseUrl: elsewhere.url });
  await other.send("Hi");
  assert.doesNotMatch(JSON.stringify(elsewhere.requests[0].headers), /access-token/);
});
