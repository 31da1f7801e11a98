import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createRuntime } from "../../mod.ts";
import { pythonCachePrefix } from "../../runtime/sandbox/guest_cache.ts";

/** One snapshot serves every test, and every later run of the tests. */
export const SHARED_CACHE = join(import.meta.dirname, "..", "..", ".cache");

/** `files` maps relative paths to text or bytes. */
export async function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    await Deno.mkdir(dirname(join(folder, name)), { recursive: true });
    await Deno.writeFile(join(folder, name), typeof content === "string" ? new TextEncoder().encode(content) : content);
  }
}

/** On Linux, it is not on the disk of `/var/tmp`. */
export const OTHER_DISK = "/dev/shm";

/** A folder that starts with these files, and is removed with its `using`. */
export async function scratchFolder(files = {}, dir = undefined) {
  const path = await Deno.realPath(await Deno.makeTempDir({ prefix: "talaria-test-", dir }));

  await writeFiles(path, files);
  return { path, [Symbol.asyncDispose]: () => Deno.remove(path, { recursive: true }) };
}

/** A cache of a test's own. It starts with a copy of the shared snapshot, if that has been built. */
export async function scratchCache() {
  const prefix = await pythonCachePrefix();
  const names = [`${prefix}.library`, `${prefix}.snapshot`];
  if (!names.every((name) => existsSync(join(SHARED_CACHE, name)))) return await scratchFolder();

  return await scratchFolder(Object.fromEntries(names.map((name) => [name, readFileSync(join(SHARED_CACHE, name))])));
}

/** A runtime with a workspace and a home of its own, which start with `files` and `homeFiles`. */
export async function testRuntime({ files, homeFiles, config = {}, ...options } = {}) {
  await using stack = new AsyncDisposableStack();
  const workspace = stack.use(await scratchFolder(files)).path;
  const home = stack.use(await scratchFolder(homeFiles)).path;
  const notices = [];

  const runtime = stack.use(
    await createRuntime({
      workspace,
      home,
      config: { ...config, sandbox: { cache_dir: SHARED_CACHE, ...config.sandbox } },
      onNotice: (notice) => notices.push(notice),
      ...options,
    }),
  );

  const owned = stack.move();
  return {
    runtime,
    workspace,
    home,
    notices,
    call: (name, args, options) => runtime.callTool(name, args, options),
    python: (code, options) => runtime.execute({ code, ...options }),
    js: (code, options) => runtime.execute({ code, language: "javascript", ...options }),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
