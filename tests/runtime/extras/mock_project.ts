import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import manifest from "../../../deno.json" with { type: "json" };
import { outputOf, PROJECT } from "../../packaging/new_user.ts";
import { scratchFolder } from "../../support/runtime.ts";

/** `ssh2` stands for any extra. The lock file has version 1.0.0 of its dependency, and the registry a newer one too. */
const PACKAGES = [
  { name: "zod", version: "1.0.0", code: "" },
  { name: "ssh2", version: "1.0.0", code: 'export { default } from "asn1";', dependencies: { asn1: "^1" } },
  { name: "asn1", version: "1.0.0", code: 'export default "locked";' },
  { name: "asn1", version: "1.1.0", code: 'export default "newer";' },
];

/** Tries to use the extra as often as its argument says, and prints what happens. */
const MAIN = `
import { fetchExtra } from "./runtime/extras/mod.ts";

// As in the command line, the extras' own code is loaded before any package is in the cache.
await import("zod");
const signal = Deno.args[1] === "impatient" ? AbortSignal.timeout(100) : undefined;

for (let attempt = 0; attempt < Number(Deno.args[0]); attempt++) {
  try {
    await fetchExtra("ssh", ({ level, message }) => console.log(level, message.replace(/\\d+ s/, "N s")), signal);
    console.log((await import("ssh2")).default);
  } catch (error) {
    console.log(error.code, error.message);
    if (signal) break;
    await fetch(Deno.env.get("NPM_CONFIG_REGISTRY") + "failure-seen");
  }
}`;

async function pack({ code, ...about }) {
  const files = { "package/package.json": JSON.stringify({ ...about, type: "module" }), "package/index.js": code };
  await using folder = await scratchFolder(files);

  await outputOf(new Deno.Command("tar", { args: ["-czf", "package.tgz", "package"], cwd: folder.path }));
  const tarball = await Deno.readFile(join(folder.path, "package.tgz"));
  return { about, tarball, integrity: `sha512-${createHash("sha512").update(tarball).digest("base64")}` };
}

const packed = await Promise.all(PACKAGES.map(pack));

/**
 * Talaria's `runtime/` with a small lock file of its own, an empty cache and a mock registry. Set `answerForDependency`
 * to replace the download of the extra's dependency, until the program has seen a failure.
 */
export async function mockProject() {
  const stack = new AsyncDisposableStack();
  const project = {
    requests: [],
    answerForDependency: undefined,
    run,
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };

  const registry = stack.use(Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async ({ url }) => {
    const { pathname, origin } = new URL(url);
    const pathOf = ({ name, version }) => `/${name}/-/${name}-${version}.tgz`;
    project.requests.push(pathname);

    if (pathname === "/failure-seen") project.answerForDependency = undefined;
    if (project.answerForDependency && pathname.startsWith("/asn1/-/")) return project.answerForDependency();

    const asked = packed.find(({ about }) => pathOf(about) === pathname);
    if (asked) return new Response(asked.tarball);

    // Deno does not wait for this answer when it installs from a lock file.
    if (pathname === "/ssh2") await delay(300);

    const versions = packed.filter(({ about }) => `/${about.name}` === pathname).map((
      { about, integrity },
    ) => [about.version, { ...about, dist: { integrity, tarball: origin + pathOf(about) } }]);
    return Response.json({ name: pathname.slice(1), "dist-tags": {}, versions: Object.fromEntries(versions) });
  }));

  const specifiers = { "npm:ssh2@1.0.0": "1.0.0", "npm:zod@1.0.0": "1.0.0" };
  const npm = packed.slice(0, 3).map(({ about: { name, dependencies = {} }, integrity }) => [
    `${name}@1.0.0`,
    { integrity, dependencies: Object.keys(dependencies) },
  ]);
  const { path } = stack.use(
    await scratchFolder({
      "main.ts": MAIN,
      "deno.json": JSON.stringify({ ...manifest, imports: { ssh2: "npm:ssh2@1.0.0", zod: "npm:zod@1.0.0" } }),
      "deno.lock": JSON.stringify({
        version: "5",
        specifiers,
        npm: Object.fromEntries(npm),
        workspace: { dependencies: Object.keys(specifiers) },
      }),
    }),
  );
  await Deno.symlink(join(PROJECT, "runtime"), join(path, "runtime"));

  /** Starts a process, and gives the lines of its stdout. */
  async function run({ attempts = 1, isImpatient = false } = {}) {
    const env = {
      HOME: path,
      DENO_DIR: join(path, "cache"),
      DENO_NO_UPDATE_CHECK: "1",
      NPM_CONFIG_REGISTRY: `http://127.0.0.1:${registry.addr.port}/`,
    };
    const args = ["run", "-A", "--frozen", "main.ts", String(attempts), ...isImpatient ? ["impatient"] : []];
    return (await outputOf(new Deno.Command(Deno.execPath(), { args, env, clearEnv: true, cwd: path }))).trim().split(
      "\n",
    );
  }

  project.hasCached = (file) => existsSync(join(path, "cache", "npm", String(registry.addr.port), file));
  return project;
}
