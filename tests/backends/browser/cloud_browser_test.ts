import assert from "node:assert/strict";
import { openCloudBrowser, whyCloudUnavailable } from "../../../backends/browser/cloud/mod.ts";
import { ToolGateway } from "../../../backends/tool_gateway/gateway.ts";
import { Secrets } from "../../../runtime/lib/secrets.ts";
import { mockBrowserbase, mockBrowserUse } from "../../support/cloud_browsers.ts";
import { scratchFolder } from "../../support/runtime.ts";

/** Nothing connects to it. */
const CDP_URL = "wss://browser.invalid/?signingKey=s3cret";

const PROVIDERS = [
  { title: "Browserbase", backend: "browserbase", key: "BROWSERBASE_API_KEY", start: mockBrowserbase },
  { title: "Browser Use", backend: "browseruse", key: "BROWSER_USE_API_KEY", start: mockBrowserUse },
  {
    title: "Tool Gateway",
    backend: "browseruse",
    key: "TOOL_GATEWAY_USER_TOKEN",
    start: (url) => mockBrowserUse(url, { asGateway: true }),
  },
];

function depsOf(home, env, more = {}) {
  const gateway = new ToolGateway({ home: home.path, env, secrets: new Secrets({ secrets: {}, env: {}, passed: [] }) });
  return { env, gateway, useGateway: false, ...more };
}

for (const { title, backend, key, start } of PROVIDERS) {
  Deno.test(`cloud browser: ${title}`, async (t) => {
    await using home = await scratchFolder();
    await using service = start(CDP_URL);
    const notices = [];

    const open = ({ env, signal = new AbortController().signal } = {}) => {
      const needs = depsOf(home, { ...service.env, ...env }, { notify: ({ message }) => notices.push(message) });
      return openCloudBrowser(backend, needs, signal);
    };
    const step = (name, body) =>
      t.step(name, async () => {
        service.override = undefined;
        for (const list of [service.requests, service.open, notices]) list.length = 0;
        await body();
      });

    await step("opens a session, and releases it once", async () => {
      const browser = await open();
      assert.deepEqual([browser.cdpUrl, service.open.length], [CDP_URL, 1]);

      await Promise.all([browser[Symbol.asyncDispose](), browser[Symbol.asyncDispose]()]);
      assert.deepEqual([service.open, service.requests.length, notices], [[], 2, []]);
    });

    await step("an open that is cancelled half-way releases its session", async () => {
      const cancel = new AbortController();
      service.override = () => cancel.abort(new Error("Enough."));

      await assert.rejects(open({ signal: cancel.signal }), { message: "Enough." });
      assert.deepEqual([service.open, service.requests.length], [[], 2]);
    });

    await step("an open that is cancelled beforehand starts none", async () => {
      await assert.rejects(open({ signal: AbortSignal.abort(new Error("Enough.")) }), { message: "Enough." });
      assert.deepEqual(service.requests, []);
    });

    await step("prints nothing, even with DEBUG=true", async () => {
      using undo = new DisposableStack();
      const printed = [];

      undo.adopt(console.log, (log) => console.log = log);
      undo.adopt(Deno.env.get("DEBUG"), (was) => was ? Deno.env.set("DEBUG", was) : Deno.env.delete("DEBUG"));
      console.log = (line) => printed.push(line);
      Deno.env.set("DEBUG", "true");

      await (await open())[Symbol.asyncDispose]();
      assert.deepEqual(printed, []);
    });

    await step("a bad key", async () => {
      const message = new RegExp(`^${title} answered 401: Unauthorized\\. .*${key}\\.$`);
      await assert.rejects(open({ env: { [key]: "wrong" } }), { code: "unavailable", message });
    });

    await step("429", async () => {
      service.override = () => Response.json({ message: "Busy" }, { status: 429, headers: { "retry-after": "60" } });
      const message = `${title} answered 429: Busy. Try again in 60 s.`;
      await assert.rejects(open(), { code: "limit_exceeded", message });
    });

    await step("a redirect is not followed with the key", async () => {
      service.override = () => Response.redirect(`${service.url}/elsewhere`, 307);
      await assert.rejects(open(), { code: "failed", message: `${title} answered 307.` });
      assert.equal(service.requests.length, 1);
    });

    await step("an empty or malformed answer", async () => {
      for (const body of ["", "{}", "<html>", `{"id": 1, "cdpUrl": "${CDP_URL}"}`]) {
        service.override = () => new Response(body, { headers: { "content-type": "application/json" } });
        await assert.rejects(open(), { code: "failed", message: /^The answer of .* is not as documented(?!.*s3cret)/ });
      }
    });

    await step("a session without an address is released", async () => {
      await using broken = start(null);
      await assert.rejects(open({ env: broken.env }), { code: "failed", message: /no address of a browser/ });
      assert.deepEqual([broken.open, broken.requests.length], [[], 2]);
    });

    await step("a release is tried twice, and then reported", async () => {
      const [first, second] = [await open(), await open()];
      const [, id] = service.open;

      service.override = () => service.requests.length === 4 ? undefined : new Response(null, { status: 503 });
      await first[Symbol.asyncDispose]();
      await second[Symbol.asyncDispose]();

      assert.deepEqual(service.open, [id]);
      assert.deepEqual(notices, [
        `Session ${id} of ${title} was not released, and may run until it times out. ${title} answered 503.`,
      ]);
    });

    await step("a session that has ended by itself is no failure", async () => {
      const browser = await open();
      service.open.length = 0;

      await browser[Symbol.asyncDispose]();
      assert.deepEqual(notices, []);
    });
  });
}

Deno.test("cloud browser: one's own key wins over the gateway, unless use_gateway is set", async () => {
  await using home = await scratchFolder();
  await using direct = mockBrowserUse(CDP_URL);
  await using gateway = mockBrowserUse(CDP_URL, { asGateway: true });

  for (const [useGateway, expected] of [[false, [1, 0]], [true, [0, 1]]]) {
    const needs = depsOf(home, { ...direct.env, ...gateway.env }, { useGateway });
    await using _browser = await openCloudBrowser("browseruse", needs, new AbortController().signal);
    assert.deepEqual([direct.open.length, gateway.open.length], expected);
  }
  assert.match(gateway.requests[0].headers["x-idempotency-key"], /^[\da-f-]{36}$/);
});

Deno.test("cloud browser: Browserbase is told the project, if one is set", async () => {
  await using home = await scratchFolder();
  await using service = mockBrowserbase(CDP_URL);

  const needs = depsOf(home, { ...service.env, BROWSERBASE_PROJECT_ID: "p1" });
  await (await openCloudBrowser("browserbase", needs, new AbortController().signal))[Symbol.asyncDispose]();

  const bodies = service.requests.map(({ json }) => json);
  assert.deepEqual(bodies, [{ projectId: "p1" }, { status: "REQUEST_RELEASE", projectId: "p1" }]);
});

Deno.test("whyCloudUnavailable says what to set", async () => {
  await using home = await scratchFolder();
  const unavailable = (backend, env, useGateway = false) =>
    whyCloudUnavailable(backend, depsOf(home, env, { useGateway }));

  assert.match(unavailable("browserbase", { TOOL_GATEWAY_USER_TOKEN: "t" }), /Set BROWSERBASE_API_KEY/);
  assert.match(unavailable("browseruse", {}), /Set BROWSER_USE_API_KEY, or log in/);
  assert.match(unavailable("browseruse", { BROWSER_USE_API_KEY: "k" }, true), /^browser.use_gateway is set. Log in/);

  assert.equal(unavailable("browserbase", { BROWSERBASE_API_KEY: "k" }), undefined);
  assert.equal(unavailable("browseruse", { BROWSER_USE_API_KEY: "k" }), undefined);
  assert.equal(unavailable("browseruse", { TOOL_GATEWAY_USER_TOKEN: "t" }), undefined);
});
