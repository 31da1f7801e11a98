/** What each way of starting fetches into empty caches, up to the end of a first Python and JavaScript script. */

import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { newUser, readmeLines } from "../packaging/new_user.ts";
import { spawn } from "./timing.ts";

const LIMIT = { baseline: { name: "Limit", value: 80 }, unit: "MB" };
const SCRIPTS = { "x.py": "print(6 * 7)", "x.js": "console.log(6 * 7)" };

const EMBEDDER = `
import { createRuntime } from "@talaria/talaria";

await using runtime = await createRuntime();
for (const language of ["python", "javascript"]) {
  const { result, error } = await runtime.execute({ code: "6 * 7", language });
  if (result !== 42) throw new Error(error);
}`;

async function runScripts(user, talaria, options) {
  for (const name of Object.keys(SCRIPTS)) await user.run([...talaria, "run", join(user.home, name)], options);
}

/** Each is given a new user, and the options of the commands whose downloads count. */
const WAYS = {
  async "The README's first commands"(user, options) {
    const [demo] = await readmeLines(/^npx -y deno@\S+ (.*demo\.ts)/m);
    await user.run(["sh", "-c", `deno ${demo}`], options);
    await runScripts(user, ["deno", "-A", "cli/main.ts"], options);
  },

  async "The npm package"(user, options) {
    const tarball = (await user.run(["npm", "pack", "--loglevel=warn"], { cwd: options.cwd })).trim();
    await user.run(["npm", "install", "-g", "--prefix", join(user.home, "npm"), join(options.cwd, tarball)]);
    await runScripts(user, [join(user.home, "npm", "bin", "talaria")], options);
  },

  async "deno install -g"(user, options) {
    for (const line of await readmeLines(/^(deno install -g .*)\n(cp .*)$/m)) {
      await user.run(["sh", "-c", line], options);
    }
    await runScripts(user, [join(user.home, ".deno", "bin", "talaria")], options);
  },

  async "The library in another project"(user, options) {
    const project = { links: [options.cwd], unstable: ["lazy-dynamic-imports", "npm-lazy-caching"] };
    await user.write({ "app/deno.json": JSON.stringify(project), "app/main.ts": EMBEDDER });
    await user.run(["deno", "run", "-A", "main.ts"], { ...options, cwd: join(user.home, "app") });
  },
};

/** A proxy that leads only to an HTTPS registry, and counts the bytes that come back. */
async function meterFor(registry) {
  const { hostname, port } = new URL(registry);
  const upstreams = [];

  const server = createServer().on("connect", (_request, client) => {
    const upstream = connect(Number(port || 443), hostname, () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(upstream).pipe(client);
    });
    upstream.on("error", () => client.destroy());
    client.on("error", () => {}).on("close", () => upstream.destroy());
    upstreams.push(upstream);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    env: { HTTPS_PROXY: `http://127.0.0.1:${server.address().port}` },
    megabytes: () => upstreams.reduce((sum, { bytesRead }) => sum + bytesRead, 0) / 1e6,
    [Symbol.dispose]: () => server.close(),
  };
}

export async function* downloads() {
  const registry = (await spawn("npm", ["config", "get", "registry"])).trim();

  for (const [name, start] of Object.entries(WAYS)) {
    await using user = await newUser(["deno", "node", "npm"]);
    using meter = await meterFor(registry);
    const denoDir = join(user.home, "deno cache");

    await user.write(SCRIPTS);
    await start(user, { cwd: await user.clone(), env: { ...meter.env, DENO_DIR: denoDir } });

    const kibibytes = parseInt(await spawn("du", ["-sk", join(denoDir, "npm")]));
    yield { work: `${name}, on disk`, value: kibibytes * 1024 / 1e6, ...LIMIT, atMost: 1 };
    yield { work: `${name}, downloaded`, value: meter.megabytes(), ...LIMIT, atMost: 1 };
  }

  yield { work: "Deno itself, on disk, not counted", value: Deno.statSync(Deno.execPath()).size / 1e6, ...LIMIT };
}
