import assert from "node:assert/strict";
import { join } from "node:path";

/** Section 6.7 of the specification, word for word. */
export const SPECIFICATION_SCRIPT = `
import json

repos = json.loads(_call_tool("read_file", {"path": "repos.json"})["content"])
results = []
for r in repos:
    out = _call_tool("terminal", {"cmd": f"git ls-remote {r['url']} HEAD"})
    results.append({"name": r["name"], "head": out["stdout"].split()[0]})
_call_tool("write_file", {"path": "snapshot.json", "content": json.dumps(results, indent=2)})
`;

/** Either would stop Talaria if Deno took it for Talaria's. */
const OWN_PROJECT = {
  "work/deno.json": '{ "imports": { "zod": "./nothing.ts" }, "nodeModulesDir": "manual" }',
  "work/package.json": '{ "type": "commonjs", "dependencies": { "zod": "file:nothing" } }',
};

/** Makes the folder `work`, with a repository for the specification's script, and serves a page. */
export async function setUpWork(user) {
  const cwd = join(user.home, "work");
  await user.write({
    ".talaria/config.yaml": "security:\n  allow_private_urls: true\n",
    "work/repos.json": '[{ "name": "one", "url": "./one" }]',
    "work/one/note.txt": "a needle\n",
    "work/heads.py": SPECIFICATION_SCRIPT,
    "work/list.js": "console.log({ a: [1, 2] })",
  });
  await user.commit(join(cwd, "one"));

  const head = (await user.run(["git", "-C", "one", "rev-parse", "HEAD"], { cwd })).trim();
  const page = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response("<title>A</title><p>Some <b>bold</b> text", { headers: { "content-type": "text/html" } }),
  );

  return {
    cwd,
    url: `http://127.0.0.1:${page.addr.port}/`,
    async checkSnapshot() {
      assert.deepEqual(JSON.parse(await Deno.readTextFile(join(cwd, "snapshot.json"))), [{ name: "one", head }]);
    },
    [Symbol.asyncDispose]: () => page.shutdown(),
  };
}

/** Tries every part of an installed `talaria` that finds a file or a package in a way of its own. */
export async function tryCommand(t, user, talaria) {
  await using work = await setUpWork(user);
  await user.write(OWN_PROJECT);

  const { cwd } = work;
  const call = async (...args) => JSON.parse(await user.run([talaria, "call", ...args], { cwd }));

  await t.step("the first run prints only what its script does", async () => {
    assert.equal(await user.run([talaria, "run", "list.js"], { cwd }), "{ a: [ 1, 2 ] }\n");
  });
  const fetched = await cachedPackages(user);

  await t.step("the specification's script", async () => {
    await user.run([talaria, "run", "heads.py"], { cwd });
    await work.checkSnapshot();
  });

  await t.step("search_files", async () => {
    assert.match(JSON.stringify(await call("search_files", '{"pattern": "a ne+dle"}')), /one\/note\.txt/);
  });

  await t.step("those needed nothing that the first run had not fetched", async () => {
    assert.deepEqual(await cachedPackages(user), fetched);
    assert.deepEqual(fetched.filter((name) => /^(@daytona|modal|playwright|turndown|prom-client)/.test(name)), []);
  });

  await t.step("web_extract", async () => {
    const { results } = await call("web_extract", JSON.stringify({ urls: [work.url] }));
    assert.match(results[0].content, /Some \*\*bold\*\* text/);
  });

  await t.step("serve shows the console, and stops at SIGTERM", async () => {
    const options = { cwd, env: { TALARIA_TOKEN: "a-token-for-this-test-only" }, stdout: "piped", stderr: "null" };
    await using server = user.command([talaria, "serve", "--port", "0"], options).spawn();
    const lines = server.stdout.pipeThrough(new TextDecoderStream()).getReader();
    const [, url] = /^listening on (\S+)\n/.exec((await lines.read()).value);

    for (const path of ["/", "/console/rpc/console/page/main.js", "/console/runtime/lib/json.ts"]) {
      const response = await fetch(new URL(path, url));
      assert.equal(response.status, 200, await response.text());
    }

    server.kill("SIGTERM");
    assert.equal((await server.status).code, 0);
    await lines.cancel();
  });

  await t.step("install-extras fetches the rest", async () => {
    const extras = JSON.parse(await user.run([talaria, "install-extras", "--json"], { cwd }));
    assert.deepEqual(extras.filter(({ fetched }) => !fetched), []);
  });

  await t.step("the current folder is as it was", () => {
    const names = Array.from(Deno.readDirSync(cwd), ({ name }) => name).sort();
    assert.deepEqual(names, ["deno.json", "heads.py", "list.js", "one", "package.json", "repos.json", "snapshot.json"]);
  });
}

/** Each `name@version` in the user's Deno cache. */
export async function cachedPackages({ run }) {
  const paths = await run(["find", ".", "-path", "*/deno/npm/*", "-name", "[0-9]*.*.*", "-type", "d", "-prune"]);
  return Array.from(paths.matchAll(/\/deno\/npm\/.*?\/((?:@[^/]+\/)?[^/]+)\/(\d[^/_\n]*)(?:_\d+)?$/gm))
    .map(([, name, version]) => `${name}@${version}`)
    .sort();
}
