import assert from "node:assert/strict";
import { join } from "node:path";
import { NpmCache } from "../../../../runtime/sandbox/npm/cache.ts";
import { NpmSettings } from "../../../../runtime/sandbox/npm/npm_settings.ts";
import { Registry } from "../../../../runtime/sandbox/npm/registry.ts";
import { Requirements } from "../../../../runtime/sandbox/npm/requirements.ts";
import { isWellKnownNpmPackage, WELL_KNOWN_NPM_PACKAGES } from "../../../../runtime/sandbox/npm/well_known.ts";
import { scratchFolder } from "../../../support/runtime.ts";
import { mockRegistry } from "./mock_registry.ts";

const { signal } = new AbortController();

Deno.test("the registry comes from the setting, the variable or the user's .npmrc, in that order", async () => {
  await using home = await scratchFolder({
    ".npmrc": "registry=https://file.test/npm\n@acme:registry=https://acme.test/",
    "other": "registry=https://other.test/",
  });
  const registryOf = async (name, env, setting) =>
    String(await new NpmSettings({ HOME: home.path, ...env }, setting).registryOf(name, signal));
  const env = { NPM_CONFIG_REGISTRY: "https://variable.test/" };

  assert.equal(await registryOf("a"), "https://file.test/npm/");
  assert.equal(await registryOf("a", { npm_config_userconfig: join(home.path, "other") }), "https://other.test/");
  assert.equal(await registryOf("a", env), "https://variable.test/");
  assert.equal(await registryOf("@acme/a", env), "https://acme.test/");
  assert.equal(await registryOf("@acme/a", env, "https://setting.test"), "https://setting.test/");
  await assert.rejects(registryOf("a", { NPM_CONFIG_REGISTRY: "nowhere" }), /Set sandbox\.javascript\.registry_url/);
});

Deno.test("without any of those, the registry is Deno's", async () => {
  assert.match(String(await new NpmSettings({}).registryOf("a", signal)), /^https?:\/\/.+\/$/);
});

Deno.test("credentials are those of the longest path that is configured", async () => {
  const npmrc = `//a.test/:_authToken=\${TOKEN}\n//a.test/team/:_auth="YTpi"
    //b.test/:username=user\n//b.test/:_password="${btoa("password")}"`;
  await using home = await scratchFolder({ ".npmrc": npmrc });
  const settings = new NpmSettings({ HOME: home.path, TOKEN: "token" });

  const urls = ["a.test/teams/", "a.test/team/npm/", "b.test/", "a.test:8443/", "a.test.c.test/"];
  assert.deepEqual(
    urls.map((url) => settings.authorizationFor(new URL(`https://${url}`))),
    ["Bearer token", "Basic YTpi", `Basic ${btoa("user:password")}`, undefined, undefined],
  );
});

Deno.test("a registry's token is not sent to the other host that has its tarballs", async () => {
  await using main = mockRegistry();
  await using files = mockRegistry();
  await using home = await scratchFolder({ ".npmrc": `registry=${main.url}\n${main.url.slice(5)}:_authToken=token` });

  const tarball = await files.publish("a@1.0.0", {});
  await main.publish("a@1.0.0", {}, { tarball, dist: { tarball: `${files.url}a@1.0.0.tgz` } });
  const sent = [];
  main.intercept = files.intercept = (path, { headers }) => void sent.push([path, headers.get("authorization")]);

  const settings = new NpmSettings({ HOME: home.path });
  const registry = new Registry({ cache: new NpmCache(home.path), cacheKey: "", settings, signal });
  await registry.tarball(await registry.release("a", "*"));
  assert.deepEqual(sent, [["a", "Bearer token"], ["a@1.0.0.tgz", null]]);
});

Deno.test("without auto_install, a well-known package must be named too", () => {
  assert.throws(() => new Requirements([], false).check("zod"), /not installed on import here.*packages: \["zod"\]/);
  new Requirements(["zod"], false).check("zod");
});

Deno.test("an entry is well known by its name, unless it is an alias or a URL", () => {
  const entries = ["zod", "zod@^3", "@babel/parser@7", "left-pad", "zod@npm:other", "zod@user/repo", "zod/v4"];
  assert.deepEqual(entries.filter(isWellKnownNpmPackage), ["zod", "zod@^3", "@babel/parser@7"]);
});

Deno.test("docs/npm-packages.md lists every well-known package", () => {
  const page = Deno.readTextFileSync(new URL("../../../../docs/npm-packages.md", import.meta.url));
  const section = /^## Well-known packages$([^]*?)^## /m.exec(page)[1];
  const listed = section.match(/^- [^]*?(?=^- |^$)/gm).flatMap((item) => item.match(/(?<=`)[^`\s]+(?=`)/g));

  assert.deepEqual(listed.sort(), WELL_KNOWN_NPM_PACKAGES);
});
