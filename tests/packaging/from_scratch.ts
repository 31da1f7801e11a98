/** Each way to install, from empty caches. These need npm's registry, so only `deno task test:install` runs them. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import lock from "../../deno.lock" with { type: "text" };
import CLIENT_PROGRAM from "../../examples/own_tools.js" with { type: "text" };
import { eventually } from "../support/processes.ts";
import { freePort } from "../support/programs.ts";
import { apiClient, TOKEN } from "../support/server.ts";
import { newUser, readmeLines } from "./new_user.ts";
import { cachedPackages, setUpWork, tryCommand } from "./try_command.ts";

const TEST_ONLY =
  /^(fast-check|smtp-server|standardwebhooks|openai|@anthropic-ai\/sdk|@modelcontextprotocol\/(conformance|server-\w+))@/;

const EMBEDDER = `
import { createRuntime, type RunResult } from "@talaria/talaria";

await using runtime = await createRuntime({ workspace: "../work" });
const run: RunResult = await runtime.execute({ code: await Deno.readTextFile("../work/heads.py") });
const { result } = await runtime.execute({ code: "6 * 7", language: "javascript" });
const page = await runtime.callTool("web_extract", { urls: Deno.args });
const found = await runtime.callTool("search_files", { pattern: "a ne+dle" });
const served = await fetch((await runtime.serve({ port: 0 })).url);

// @ts-expect-error: The types are real ones.
run.nothing;
console.log(JSON.stringify({ status: run.status, result, page, found, console: await served.text() }));
`;

/** The task is run as its command, since `deno task` would put Deno in the hands of a user who is to have none. */
async function pack(user) {
  const cwd = await user.clone();
  const { tasks } = JSON.parse(await Deno.readTextFile(join(cwd, "deno.json")));
  return join(cwd, (await user.run(["sh", "-c", tasks.package], { cwd })).trim());
}

async function checkPackages(user) {
  const locked = Object.keys(JSON.parse(lock).npm).map((key) => /^.[^@]*@[^_]+/.exec(key)[0]);
  const cached = await cachedPackages(user);

  assert.ok(cached.length > 40);
  assert.deepEqual(cached.filter((name) => !locked.includes(name) || TEST_ONLY.test(name)), []);
}

Deno.test("npm install -g of the tarball, in a read-only folder", async (t) => {
  await using user = await newUser(["node", "npm"]);
  const prefix = join(user.home, "npm prefix");

  await user.run(["npm", "install", "-g", "--prefix", prefix, await pack(user)]);
  await user.run(["chmod", "-R", "a-w", prefix]);
  await tryCommand(t, user, join(prefix, "bin", "talaria"));
  await checkPackages(user);
});

for (const source of ["tarball", "repository"]) {
  Deno.test(`npm install of the ${source}, in a project with workspaces`, async (t) => {
    await using user = await newUser(["node", "npm"]);
    const cwd = join(user.home, "app");
    const address = source === "tarball" ? await pack(user) : `git+${pathToFileURL(await user.clone())}`;

    await user.write({ "app/package.json": '{ "workspaces": ["*"] }', "app/deno.json": '{ "workspace": ["./gone"] }' });
    await user.run(["npm", "install", address], { cwd });
    await tryCommand(t, user, join(cwd, "node_modules", ".bin", "talaria"));
    await checkPackages(user);

    await user.write({ "app/main.mjs": CLIENT_PROGRAM });
    assert.equal(await user.run(["node", "main.mjs"], { cwd }), "11\n");
  });
}

Deno.test("the Dockerfile's commands, without a container and with the system's own packages", async () => {
  await using user = await newUser(["node", "npm"]);
  const source = await user.clone();
  const at = (name) => join(user.home, name);
  const port = String(freePort());

  const dockerfile = (await Deno.readTextFile(join(source, "packaging", "Dockerfile"))).replaceAll("\\\n", "");
  const all = (keyword) => Array.from(dockerfile.matchAll(new RegExp(`^${keyword} (.*)`, "gm")), ([, rest]) => rest);
  const moved = (line) => line.replace(/ (\/opt\/talaria|\/data)\b/g, (_, path) => ` "${at(path)}"`);
  const wordsOf = (line) =>
    JSON.parse(line.slice(line.indexOf("[")).replace("0.0.0.0", "127.0.0.1").replace("8642", port));
  const [install, _asRoot, prepare] = all("RUN").map(moved);

  await user.run(["sh", "-c", install], { cwd: source });
  await user.run(["sh", "-c", "mkdir data workspace && chmod -R a-w opt && rm bin/node bin/npm"]);
  const env = { TALARIA_HOME: at("data"), PATH: `${at("opt/talaria/bin")}:${at("bin")}`, EXTRAS: "all" };
  await user.run(["sh", "-c", prepare], { cwd: at("workspace"), env });
  assert.deepEqual(Array.from(Deno.readDirSync(at("data")), ({ name }) => name), ["cache"]);

  const command = [...wordsOf(all("ENTRYPOINT")[0]), ...wordsOf(all("CMD")[0])];
  const options = { cwd: at("workspace"), env: { ...env, TALARIA_TOKEN: TOKEN, TINI_SUBREAPER: "1" } };
  await using server = user.command(command, { ...options, stdout: "null", stderr: "piped" }).spawn();
  const log = new Response(server.stderr).text();
  const isHealthy = async () => (await user.command(wordsOf(all("HEALTHCHECK")[0])).output()).success;
  await eventually(isHealthy, "the health check passes");

  const api = apiClient(`http://127.0.0.1:${port}`);
  assert.equal((await api.python("6 * 7")).result, 42);
  assert.equal((await api.python("import os, pip; os.getuid() > 0", { engine: "native" })).result, true);

  server.kill("SIGTERM");
  assert.deepEqual([(await server.status).code, await isHealthy()], [0, false]);
  assert.doesNotMatch(await log, /Fetching|snapshot|warning/i);
});

Deno.test("deno install -g, as the README has it", async (t) => {
  await using user = await newUser(["deno"]);
  const cwd = await user.clone();

  for (const line of await readmeLines(/^(deno install -g .*)\n(cp .*)$/m)) await user.run(["sh", "-c", line], { cwd });
  await tryCommand(t, user, join(user.home, ".deno", "bin", "talaria"));
  await checkPackages(user);
  assert.equal(await user.run(["git", "status", "--porcelain", "--ignored"], { cwd }), "");
});

Deno.test("deno install -g of cli/main.ts, which fetches the extras too", async () => {
  await using user = await newUser(["deno"]);
  const line = "deno install -g -A --config deno.json -n talaria cli/main.ts";

  await user.run(["sh", "-c", line], { cwd: await user.clone() });
  await user.write({ "x.py": "print(42)" });
  assert.equal(await user.run([join(user.home, ".deno", "bin", "talaria"), "run", "x.py"]), "42\n");
});

Deno.test("the demo, in a fresh clone", async () => {
  await using user = await newUser(["deno"]);
  const cwd = await user.clone();

  for (const command of [["deno", "-A", "examples/demo.ts"], ["deno", "task", "demo"]]) {
    assert.match(await user.run(command, { cwd }), /One script made \d+ tool calls/);
  }
  assert.equal(await user.run(["git", "status", "--porcelain", "--ignored"], { cwd }), "");
});

for (const [how, unstable] of Object.entries({ ahead: [], lazily: ["lazy-dynamic-imports", "npm-lazy-caching"] })) {
  Deno.test(`another Deno project links the unpacked tarball, fetches ${how}, and checks its types`, async () => {
    await using user = await newUser(["deno", "node", "npm"]);
    await using work = await setUpWork(user);
    const cwd = join(user.home, "app");

    await user.run(["tar", "-xf", await pack(user)]);
    await user.write({ "app/deno.json": JSON.stringify({ links: ["../package"], unstable }), "app/main.ts": EMBEDDER });
    const printed = await user.run(["deno", "run", "-A", "main.ts", work.url], { cwd });
    const { status, result, page, found, console } = JSON.parse(printed);

    assert.deepEqual([status, result], ["success", 42]);
    await work.checkSnapshot();
    assert.match(page.results[0].content, /Some \*\*bold\*\* text/);
    assert.match(JSON.stringify(found), /one\/note\.txt/);
    assert.match(console, /<title>/);
    await user.run(["deno", "check", "main.ts"], { cwd });
  });
}
