import assert from "node:assert/strict";
import { join } from "node:path";
import { browserChooser } from "../../../backends/browser/choose_browser.ts";
import { browserConfig } from "../../../backends/browser/config.ts";
import { mockBrowserbase } from "../../support/cloud_browsers.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";
import { dotenv, mockServer } from "../../support/stand_in.ts";

Deno.test("the settings lead to a backend", async () => {
  await using folder = await scratchFolder();
  const program = join(folder.path, "google-chrome");
  await Deno.writeTextFile(program, "", { mode: 0o755 });

  const choose = (given, env = {}, isLoggedIn = false) =>
    browserChooser({ config: browserConfig.parse(given), env, gateway: { isLoggedIn } })();
  const withChrome = { PATH: folder.path, BROWSER_USE_API_KEY: "key" };

  assert.deepEqual(choose({ cdp_url: "", cloud_provider: "" }, withChrome, true), {
    backend: "chromium-local",
    program,
  });
  assert.deepEqual(choose({ cdp_url: "ws://a/b" }, withChrome), { backend: "cdp", url: "ws://a/b" });
  assert.deepEqual(choose({ cloud_provider: "browser-use" }, withChrome), { backend: "browseruse", useGateway: false });
  assert.deepEqual(choose({ use_gateway: true }, withChrome, true), { backend: "browseruse", useGateway: true });
  assert.match(choose({ cloud_provider: "firecrawl" }).unavailable, /"firecrawl" is not supported/);
  assert.match(choose({ backend: "cdp" }).unavailable, /set browser.cdp_url/);

  if (Deno.build.os !== "linux") return;
  assert.deepEqual(choose({}, {}, true), { backend: "browseruse", useGateway: true });
  assert.match(choose({ backend: "chromium-local" }, {}, true).unavailable, /^Install Chromium/);
});

Deno.test("an unavailable browser says what to do", async (t) => {
  await using other = mockServer(() => undefined);
  await using folder = await scratchFolder();
  const security = { allow_private_urls: [other.host] };

  async function failure(browser, homeFiles) {
    await using runtime = await testRuntime({ config: { browser, security }, homeFiles });
    const { code, message } = await runtime.call("browser_navigate", { url: other.url }).catch((error) => error);
    return `${code}: ${message}`;
  }

  await t.step("no program", async () => {
    const said = await failure({ executable_path: join(folder.path, "none") });
    assert.match(said, /^unavailable: browser.executable_path is ".*none", which is no program/);
  });

  await t.step("no sandbox", async () => {
    const program = join(folder.path, "chromium");
    await Deno.writeTextFile(program, "#!/bin/sh\necho 'No usable sandbox!' >&2\nexit 1\n", { mode: 0o755 });
    assert.match(await failure({ executable_path: program }), /^unavailable: .* set browser.sandbox to false\.$/);
  });

  await t.step("no browser at the address, whose key is not quoted", async () => {
    for (const cdp_url of [`${other.url}?key=hush`, `ws://${other.host}/devtools?key=hush`]) {
      assert.match(await failure({ cdp_url }), /^unavailable: No browser answers at browser.cdp_url: (?!.*hush)/);
    }
  });

  await t.step("a cloud browser that does not answer, and is released", async () => {
    await using cloud = mockBrowserbase(`ws://${other.host}/?signingKey=hush`);
    const said = await failure({ backend: "browserbase" }, dotenv(cloud.env));

    assert.match(said, /^failed: The browserbase browser cannot be reached: (?!.*hush)/);
    assert.deepEqual(cloud.open, []);
  });
});

Deno.test("safe leaves the browser tools that only look", async () => {
  const config = { browser: { cdp_url: "ws://unused/" } };
  await using t = await testRuntime({ toolsets: ["browser", "safe"], config });

  const names = t.runtime.listTools().map(({ name }) => name).filter((name) => name !== "browser_vision");
  assert.deepEqual(
    names,
    ["navigate", "snapshot", "extract", "get_images", "scroll", "back"].map((name) => `browser_${name}`),
  );
});
