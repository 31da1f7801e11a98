import assert from "node:assert/strict";
import { BROWSER_BACKENDS } from "../../../backends/browser/config.ts";
import { CHROMIUM } from "../../support/chromium.ts";
import { mockBrowserbase, mockBrowserUse } from "../../support/cloud_browsers.ts";
import { modelServer } from "../../support/model_server.ts";
import { eventually } from "../../support/processes.ts";
import { testRuntime } from "../../support/runtime.ts";
import { dotenv } from "../../support/stand_in.ts";
import { fakeDns, OTHER_SITE, runningChromium } from "./harness.ts";
import { forbiddenServer, site as serveSite } from "./site.ts";
import { SUITE } from "./suite.ts";

const CLOUDS = { browserbase: mockBrowserbase, browseruse: mockBrowserUse };

/**
 * The whole suite costs half a minute of CPU on each backend, and most of it tests code that they share. Unless
 * WHOLE_BROWSER_SUITE is set, only chromium-local takes every step, and the others those of their own code.
 */
const IS_WHOLE = Boolean(Deno.env.get("WHOLE_BROWSER_SUITE"));
const OWN_STEPS = {
  "chromium-local": /./,
  cdp: /^(navigates|refuses to go)/,
  "playwright-mcp": /^(follows a popup|keeps a page's own)/,
  browserbase: /^keeps a page's own/,
  browseruse: /^gives each scope/,
};

const isAttached = (backend) => backend === "cdp" || backend in CLOUDS;

for (const backend of BROWSER_BACKENDS.filter((backend) => !isAttached(backend))) {
  Deno.test(`the browser suite on ${backend}`, { ignore: !CHROMIUM }, (t) => takeSuite(t, backend));
}

Deno.test("the browser suite in a Chromium that someone else runs", { ignore: !CHROMIUM }, async (t) => {
  await using chromium = await runningChromium();

  for (const backend of BROWSER_BACKENDS.filter(isAttached)) {
    await t.step(`on ${backend}`, (t) => takeSuite(t, backend, chromium));
  }
});

async function takeSuite(t, backend, chromium) {
  using dns = fakeDns();
  using forbidden = forbiddenServer();
  await using site = serveSite();
  await using model = modelServer(() => "A button.");
  await using cloud = CLOUDS[backend]?.(chromium.socketUrl);

  {
    await using runtime = await testRuntime({
      homeFiles: dotenv(cloud?.env ?? {}),
      config: {
        model: model.config,
        browser: { backend, sandbox: false, ...backend === "cdp" && { cdp_url: chromium.url } },
        security: { allow_private_urls: [site.host, OTHER_SITE] },
      },
    });

    const url = (body, title = "Page") => `${site.url}/page?${new URLSearchParams({ title, body })}`;
    const open = (path) => runtime.call("browser_navigate", { url: site.url + path });
    const page = (body) => runtime.call("browser_navigate", { url: url(body) });

    for (const [name, step] of Object.entries(SUITE)) {
      if (!IS_WHOLE && !OWN_STEPS[backend].test(name)) continue;
      await t.step(name, () => step({ ...runtime, backend, site, forbidden, model, url, open, page }));
    }
  }

  assert.deepEqual(dns.names, []);
  if (cloud) assert.deepEqual(cloud.open, []);
  if (!chromium) return assert.equal(forbidden.connections, 0);

  // A tab is still listed for a moment after the browser has agreed to close it.
  const urls = async () => (await chromium.tabs()).map(({ url }) => url);
  await eventually(async () => (await urls()).length <= 1, "the tabs are closed");
  assert.deepEqual(await urls(), ["about:blank"]);
}
