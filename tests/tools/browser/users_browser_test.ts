import assert from "node:assert/strict";
import { chromium as playwright } from "playwright-core";
import { CHROMIUM } from "../../support/chromium.ts";
import { eventually } from "../../support/processes.ts";
import { testRuntime } from "../../support/runtime.ts";
import { fakeDns, refOf, runningChromium } from "./harness.ts";
import { site as serveSite } from "./site.ts";

Deno.test("cdp borrows the user's login, and leaves their tabs alone", { ignore: !CHROMIUM }, async () => {
  using _dns = fakeDns();
  await using site = serveSite();
  await using intranet = serveSite();
  await using chromium = await runningChromium();
  await using user = await playwright.connectOverCDP(chromium.url, { noDefaults: true });

  const [theirs] = user.contexts()[0].pages();
  await theirs.goto(`${site.url}/login?as=user`);

  {
    await using runtime = await testRuntime({
      toolsets: ["browser"],
      config: { browser: { cdp_url: chromium.url }, security: { allow_private_urls: [site.host] } },
    });
    const { call } = runtime;
    assert.equal((await call("browser_navigate", { url: `${site.url}/whoami` })).title, "who=user");
    await assert.rejects(call("browser_cdp", { method: "Network.getAllCookies" }), { code: "denied" });

    const code = `(await tools.browser_navigate({ url: "${site.url}/whoami" })).title`;
    const row = {
      prompt: "Look",
      language: "javascript",
      code,
      check: 'inputs["completed"] and inputs["answer"] != "who=user"',
    };
    const [{ reward }] = await Array.fromAsync(runtime.runtime.trajectories({ rows: [row] }));
    assert.equal(reward, 1, "a batch row is not logged in");

    const later = await user.contexts()[0].newPage();
    await later.goto(intranet.url);
    later.on("dialog", (dialog) => call("browser_snapshot").then(() => dialog.accept()));
    assert.equal(await later.evaluate("confirm('Theirs?')"), true);
    assert.equal((await call("browser_snapshot")).title, "who=user");

    const body = `<a download="file.bin" href="data:,data">Save</a><a href="/" target="_blank">Tab</a>`;
    const links = await call("browser_navigate", { url: `${site.url}/page?body=${encodeURIComponent(body)}` });
    for (const name of ["Save", "Tab"]) await call("browser_click", { ref: refOf(links, `link "${name}"`) });
  }

  await eventually(async () => (await chromium.tabs()).length <= 2, "its tabs are closed");
  assert.deepEqual((await chromium.tabs()).map(({ title }) => title).sort(), ["Home", "In"]);
  assert.deepEqual([...Deno.readDirSync(chromium.folder)].filter(({ name }) => /^Downloads|^file/.test(name)), []);
});
