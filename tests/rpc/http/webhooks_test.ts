import assert from "node:assert/strict";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { ConfigError } from "../../../mod.ts";
import { testCli } from "../../support/cli.ts";
import { eventually } from "../../support/processes.ts";
import { freePort } from "../../support/programs.ts";
import { testRuntime, writeFiles } from "../../support/runtime.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";

const secretOf = (byte) => `whsec_${new Uint8Array(32).fill(byte).toBase64()}`;
const [NEW_SECRET, OLD_SECRET] = [secretOf(1), secretOf(2)];
const API_KEY = "a-key-that-no-receiver-may-see";
const SLEEP = "await new Promise((end) => setTimeout(end, 200_000))";

/** A receiver on loopback. Each `hook` has a URL of its own, and gives its answers in turn, and then 204. */
function receiver() {
  const hooks = new Map();
  const stop = new AbortController();

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {}, signal: stop.signal }, async (request) => {
    const { requests, answers } = hooks.get(request.url);
    const body = await request.text();
    requests.push({ headers: Object.fromEntries(request.headers), body, ...JSON.parse(body), at: Date.now() });

    const answer = await (answers.shift() ?? 204);
    return answer instanceof Response ? answer : new Response(null, { status: answer });
  });

  const host = `127.0.0.1:${server.addr.port}`;
  return {
    host,
    hook(...answers) {
      const [url, requests] = [`http://${host}/${hooks.size}`, []];
      hooks.set(url, { requests, answers });
      const got = (count) => eventually(() => requests.length >= count && requests, `${count} requests have come`);
      return { url, requests, got };
    },
    [Symbol.asyncDispose]: () => (stop.abort(), server.finished),
  };
}

const verify = (secret, { body, headers }) => new Webhook(secret).verify(body, headers);
const secretFor = async (api) => (await api.get("/v1/webhooks/secret")).body.secret;
const deliveriesOf = async (api, run) => (await api.get(`/v1/webhooks/deliveries?run_id=${run}`)).body.deliveries;

/** The run's deliveries, newest first, once none is pending. */
const settled = (api, run) =>
  eventually(async () => {
    const all = await deliveriesOf(api, run);
    return all.length > 0 && all.every(({ status }) => status !== "pending") && all;
  }, "no delivery is pending");

let t, remote, other, closedHost;

const test = suite("webhooks", async () => {
  await using stack = new AsyncDisposableStack();
  remote = stack.use(receiver());
  closedHost = `127.0.0.1:${freePort()}`;

  const tokens = { other: { token: "other-token", toolsets: ["file"], webhook_secret: `${NEW_SECRET} ${OLD_SECRET}` } };
  const config = {
    code_execution: { keep_process_seconds: 0.2, tool_result_timeout: 1.5 },
    server: { tokens, webhook_retry_seconds: [0.05, 0.1] },
    security: { allow_private_urls: [remote.host, closedHost] },
  };
  t = stack.use(await testServer({ config, homeFiles: { ".env": `SOME_API_KEY=${API_KEY}\n` } }));
  other = apiClient(t.url, "other-token");
  return stack.move();
});

test("the end of a run is sent once, and the official library verifies it", async () => {
  const hook = remote.hook();
  const began = Date.now();
  const { run_id } = await t.js(`"${API_KEY}"`, { webhook_url: hook.url, metadata: { order: "7", key: API_KEY } });
  const [{ id, created_at, last_attempt_at, ...delivery }] = await settled(t, run_id);
  const [request] = hook.requests;

  assert.deepEqual(verify(await secretFor(t), request), {
    type: "run.ended",
    timestamp: created_at,
    data: { run_id, status: "success", metadata: { order: "7", key: "[secret SOME_API_KEY]" } },
  });
  assert.deepEqual([hook.requests.length, request.headers["webhook-id"]], [1, id]);
  assert.ok(began <= Date.parse(created_at) && created_at <= last_attempt_at);
  assert.deepEqual(delivery, {
    run_id,
    type: "run.ended",
    url: hook.url,
    status: "delivered",
    attempts: 1,
    next_attempt_at: null,
    response_status: 204,
    error: null,
  });
});

test("a user and password in the URL are sent as Basic authorization", async () => {
  const hook = remote.hook();
  await t.js("1", { webhook_url: hook.url.replace("//", "//ada:p%40ss@") });

  assert.equal((await hook.got(1))[0].headers.authorization, `Basic ${btoa("ada:p@ss")}`);
});

test("each token has its own secrets and deliveries", async () => {
  const hook = remote.hook();
  const { run_id } = await other.js("throw 1", { webhook_url: hook.url });
  const [{ id }] = await settled(other, run_id);
  const [main, request] = [await secretFor(t), hook.requests[0]];

  assert.equal(await secretFor(other), NEW_SECRET);
  for (const secret of [NEW_SECRET, OLD_SECRET]) assert.equal(verify(secret, request).data.status, "error");
  assert.throws(() => verify(main, request), /No matching signature/);

  assert.deepEqual(await deliveriesOf(t, run_id), []);
  assert.equal((await t.post(`/v1/webhooks/deliveries/${id}/retry`)).status, 404);
  assert.deepEqual(t.runtime.mask([main, OLD_SECRET]), Array(2).fill("[secret webhook_secret]"));
});

test("each wait for an approval is sent, and so is the end of a run that is cancelled while it waits", async () => {
  await writeFiles(t.workspace, { "one/a": "", "two/a": "" });
  const hook = remote.hook();
  const code = 'for (const name of ["one", "two"]) await tools.terminal({ cmd: "rm -r " + name })';
  const { run_id, approvals: [{ id }] } = await t.js(code, { webhook_url: hook.url });

  await hook.got(1);
  await t.post(`/v1/approvals/${id}`, { decision: "once" });
  await hook.got(2);
  await t.post(`/v1/runs/${run_id}/cancel`);
  await settled(t, run_id);

  assert.deepEqual(hook.requests.map(({ type, data }) => [type, data.status]), [
    ["run.awaiting_approval", "awaiting_approval"],
    ["run.awaiting_approval", "awaiting_approval"],
    ["run.ended", "interrupted"],
  ]);
});

test("each pause for tool results is one event, and a run that nobody answers reports its timeout", async () => {
  const hook = remote.hook();
  const tools = [{ name: "price", description: "A price.", input_schema: { type: "object" } }];
  const code = "await Promise.all([1, 2, 3].map((n) => tools.price({ n }))); await tools.price({ n: 4 })";
  const { run_id, tool_calls } = await t.js(code, { tools, webhook_url: hook.url });

  await hook.got(1);
  await t.post(`/v1/runs/${run_id}/tool_results`, { results: tool_calls.map(({ id }) => ({ id, output: 1 })) });
  assert.deepEqual((await hook.got(3)).map(({ type, data }) => [type, data.status]), [
    ["run.awaiting_tool_results", "awaiting_tool_results"],
    ["run.awaiting_tool_results", "awaiting_tool_results"],
    ["run.ended", "timeout"],
  ]);
});

test("a run that ends again before its earlier end has been sent reports its last status too", async () => {
  const release = Promise.withResolvers();
  const hook = remote.hook(release.promise);
  const code = `while (!(await tools.list_files({ glob: "go" })).entries.length)
    await new Promise((end) => setTimeout(end, 20));`;
  const { run_id } = await t.js(code, { webhook_url: hook.url, wait: false });

  await t.post(`/v1/runs/${run_id}/cancel`);
  await hook.got(1);
  await t.post(`/v1/runs/${run_id}/resume`, { wait: false });
  await t.post(`/v1/runs/${run_id}/cancel`);
  await writeFiles(t.workspace, { go: "" });
  await t.post(`/v1/runs/${run_id}/resume`);

  release.resolve(204);
  await settled(t, run_id);
  assert.deepEqual(hook.requests.map(({ data }) => data.status), ["interrupted", "interrupted", "success"]);
});

test("a repeated request sends no second event, and a bare script takes the URL in its query", async () => {
  const hook = remote.hook();
  const headers = { "content-type": "text/javascript", "idempotency-key": "once" };
  const submit = () => t.request(`/v1/runs?webhook_url=${hook.url}`, { method: "POST", body: "1", headers });
  const [{ body }] = [await submit(), await submit()];

  assert.deepEqual([(await settled(t, body.run_id)).length, hook.requests.length], [1, 1]);
});

test("attempts keep their id and body, wait as long as they are asked to, and ignore the response's body", async () => {
  const busy = new Response(null, { status: 429, headers: { "retry-after": "0.4" } });
  const endless = new Response(new ReadableStream({ start: (stream) => stream.enqueue(new Uint8Array(1 << 20)) }));
  const hook = remote.hook(500, busy, endless);
  const { run_id } = await t.js("1", { webhook_url: hook.url });
  const [delivery] = await settled(t, run_id);
  const [first, second, third] = hook.requests;

  assert.deepEqual([delivery.status, delivery.attempts, delivery.response_status], ["delivered", 3, 200]);
  assert.equal(new Set(hook.requests.map(({ headers, body }) => headers["webhook-id"] + body)).size, 1);
  assert.ok(second.at - first.at >= 50 && third.at - second.at >= 400);
  assert.equal(verify(await secretFor(t), third).type, "run.ended");
});

test("a redirect is not followed, the last failure is reported, and the delivery can be sent again", async () => {
  const target = remote.hook();
  const hook = remote.hook(...[302, 307, 308].map((status) => Response.redirect(target.url, status)));
  const { run_id } = await t.js("1", { webhook_url: hook.url });
  const [{ id, status, attempts, error }] = await settled(t, run_id);

  const why = "The receiver answered 308. Redirects are not followed, so give the final URL.";
  assert.deepEqual([status, attempts, error, target.requests], ["failed", 3, why, []]);
  assert.equal(
    t.notices.at(-1).message,
    `The webhook run.ended of run ${run_id} was not delivered to ${remote.host}. ${why}`,
  );
  assert.deepEqual((await t.get("/v1/webhooks/deliveries?status=failed")).body.deliveries.map(({ id }) => id), [id]);

  await t.request(`/v1/runs/${run_id}`, { method: "DELETE" });
  assert.equal((await t.post(`/v1/webhooks/deliveries/${id}/retry`)).status, 202);
  assert.deepEqual([(await settled(t, run_id))[0].status, hook.requests[3].headers["webhook-id"]], ["delivered", id]);
});

test("a receiver that is down is tried again, and one that answers 410 gets no more of the run", async () => {
  const down = await t.js("1", { webhook_url: `http://${closedHost}/` });
  const [{ attempts, error }] = await settled(t, down.run_id);
  assert.equal(attempts, 3);
  assert.match(error, /ECONNREFUSED/);

  const hook = remote.hook(410);
  const { run_id } = await t.js(SLEEP, { webhook_url: hook.url, wait: false });
  await t.post(`/v1/runs/${run_id}/cancel`);
  await settled(t, run_id);
  await t.post(`/v1/runs/${run_id}/resume`, { wait: false });
  await t.post(`/v1/runs/${run_id}/cancel`);
  assert.deepEqual((await deliveriesOf(t, run_id)).map(({ status, attempts }) => [status, attempts]), [["failed", 1]]);
});

test("one token's slow receiver does not delay another's", async () => {
  const release = Promise.withResolvers();
  const [slow, quick] = [remote.hook(...Array(9).fill(release.promise)), remote.hook()];
  for (let count = 0; count < 9; count++) await other.js("1", { webhook_url: slow.url });
  await t.js("1", { webhook_url: quick.url });
  await Promise.all([slow.got(8), quick.got(1)]);

  const page = (await other.get("/v1/webhooks/deliveries?status=pending&limit=5")).body;
  const rest = (await other.get(`/v1/webhooks/deliveries?status=pending&cursor=${page.next_cursor}`)).body;
  assert.deepEqual([slow.requests.length, page.deliveries.length, rest.deliveries.length], [8, 5, 4]);
  assert.equal((await other.post(`/v1/webhooks/deliveries/${rest.deliveries[0].id}/retry`)).status, 409);

  release.resolve(204);
  await slow.got(9);
});

test("a URL that is malformed or not allowed is refused, and no run starts", async () => {
  const latest = async () => (await t.get("/v1/runs?limit=1")).body.runs;
  const before = await latest();

  for (
    const [webhook_url, status] of [[`${t.url}/healthz`, 403], ["file:///hook", 403], ["hook", 400], ["", 400], [
      7,
      400,
    ]]
  ) {
    const response = await t.post("/v1/runs", { code: "1", webhook_url });
    assert.equal(response.status, status);
    assert.match(response.body.error.message, /webhook_url/);
  }
  assert.deepEqual(await latest(), before);
});

Deno.test("deliveries survive a killed server, are shared by two, and meet the guard again", async () => {
  await using remote = receiver();
  await using forbidden = receiver();
  const allowed = `["${remote.host}", "${forbidden.host}"]`;
  await using cli = await testCli({
    config: `server: { webhook_retry_seconds: [1.5] }\nsecurity: { allow_private_urls: ${allowed} }\n`,
  });
  const [retried, killed, denied, shared] = [remote.hook(503), remote.hook(), forbidden.hook(), remote.hook()];

  const first = await cli.serve();
  const secret = await secretFor(first);
  await first.js(SLEEP, { webhook_url: killed.url, wait: false });
  const deniedRun = await first.js(SLEEP, { webhook_url: denied.url, wait: false });
  const { run_id } = await first.js("1", { webhook_url: retried.url });
  await eventually(async () => (await deliveriesOf(first, run_id))[0].response_status, "the first attempt has failed");
  first.server.kill("SIGKILL");
  await first.server.finish();

  await Deno.writeTextFile(
    join(cli.home, "config.yaml"),
    (await cli.readConfig()).replace(allowed, `["${remote.host}"]`),
  );
  const servers = await Promise.all([cli.serve(), cli.serve()]);
  assert.equal(verify(secret, (await killed.got(1))[0]).data.status, "interrupted");
  assert.equal((await retried.got(2))[1].headers["webhook-id"], retried.requests[0].headers["webhook-id"]);

  const [{ status, attempts, error }] = await settled(servers[0], deniedRun.run_id);
  assert.deepEqual([status, attempts, denied.requests], ["failed", 1, []]);
  assert.match(error, /a loopback address/);

  const runs = await Promise.all(
    Array.from({ length: 20 }, (_, n) => servers[n % 2].js("1", { webhook_url: shared.url })),
  );
  await shared.got(20);
  for (const { server } of servers) server.kill("SIGTERM");
  await Promise.all(servers.map(({ server }) => server.finish()));
  assert.deepEqual(shared.requests.map(({ data }) => data.run_id).sort(), runs.map(({ run_id }) => run_id).sort());
  assert.deepEqual([killed.requests.length, retried.requests.length], [1, 2]);
});

Deno.test("a secret that the operator sets must have the standard form", async () => {
  const tokens = { short: { token: "a-token", toolsets: ["file"], webhook_secret: "whsec_c2hvcnQ=" } };
  const isExplained = (error) => error instanceof ConfigError && /webhook_secret: Expected whsec_/i.test(error.message);

  await assert.rejects(testRuntime({ config: { server: { tokens } } }), isExplained);
  await assert.rejects(testServer({ homeFiles: { ".env": "TALARIA_WEBHOOK_SECRET=password" } }), isExplained);

  await using t = await testServer({ homeFiles: { ".env": `TALARIA_WEBHOOK_SECRET=${NEW_SECRET}` } });
  assert.equal(await secretFor(t), NEW_SECRET);
});
