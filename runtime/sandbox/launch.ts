/** The command lines of sandbox processes. */

import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, ToolError } from "../tool_error.ts";

export type Engine = "python" | "javascript";

/** What guest code imports by name. A guest resolves no packages itself, so it is told where these files are. */
const GUEST_PACKAGES: Record<Engine, string[]> = {
  python: ["pyodide", "pyodide/pyodide.asm.mjs"],
  javascript: [
    "acorn",
    "@jridgewell/sourcemap-codec",
    "quickjs-emscripten-core",
    "@jitl/quickjs-ffi-types",
    "@jitl/quickjs-wasmfile-release-sync",
    "@jitl/quickjs-wasmfile-release-sync/emscripten-module",
  ],
};

const V8_FLAGS = [
  "--disallow-code-generation-from-strings",
  // Four times the default, in kB, so that the interpreters' own recursion limits are met before this one.
  "--stack-size=4000",
  // The interpreters keep their objects in wasm memory, so a large nursery would only be dead weight.
  "--max-semi-space-size=1",
];

/** All of the process's environment but `DENO_DIR`. None of it comes from the host's, and a guest cannot read it. */
const PROCESS_SETTINGS = {
  DENO_NO_UPDATE_CHECK: "1",
  DENO_NO_PACKAGE_JSON: "1",
  NO_COLOR: "1",
  // Left alone, glibc holds on to some 30 MB that V8's compilers have finished with.

  MALLOC_MMAP_THRESHOLD_: "131072",
};

export interface Launch {
  engine: Engine;
  /** A module in that engine's guest folder. */
  entry: string;
  /** Files and folders that the guest loads, given as its arguments. It gives up the right to read them once booted. */
  assets: string[];
  cacheDir: string;
}

export function guestFolder(engine: Engine): string {
  return fileURLToPath(new URL(`./guest/${engine}/`, import.meta.url));
}

/** The path of a file in one of our dependencies. */
export function packageFile(specifier: string): string {
  return fileURLToPath(import.meta.resolve(specifier));
}

export function sandboxCommand({ engine, entry, assets, cacheDir }: Launch): Deno.Command {
  const imports = Object.fromEntries(GUEST_PACKAGES[engine].map((name) => [name, import.meta.resolve(name)]));

  return new Deno.Command(Deno.execPath(), {
    args: [
      "run",
      "--quiet",
      "--no-config",
      "--no-lock",
      "--no-npm",
      "--no-remote",
      "--no-prompt",
      `--import-map=data:application/json,${encodeURIComponent(JSON.stringify({ imports }))}`,
      `--allow-read=${assets.map((path) => path.replaceAll(",", ",,")).join(",")}`,
      `--v8-flags=${V8_FLAGS.join(",")}`,
      join(guestFolder(engine), entry),
      ...assets,
    ],
    cwd: "/",
    clearEnv: true,
    env: { ...PROCESS_SETTINGS, DENO_DIR: sealedDenoDir(cacheDir) },
    // A group of its own keeps Ctrl-C at the terminal from reaching it before the host has wound the run up.
    detached: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  });
}

/**
 * A folder for Deno's compile cache. `localStorage` and `caches` need no permission and write below `location_data`
 * there; a plain file of that name stops them, in every realm and by every route.
 */
function sealedDenoDir(cacheDir: string): string {
  const folder = join(cacheDir, "deno");

  try {
    Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
    Deno.writeTextFileSync(join(folder, "location_data"), "");
    return folder;
  } catch (cause) {
    throw unusableCache(cacheDir, cause);
  }
}

export function unusableCache(cacheDir: string, cause: unknown): ToolError {
  const wayOut = "Mend that, or set sandbox.cache_dir to another folder.";
  return new ToolError("failed", `Cannot write to the cache in ${cacheDir}: ${messageOf(cause)}. ${wayOut}`, { cause });
}
