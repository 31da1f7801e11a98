import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { denoCommand } from "../process/deno_command.ts";
import { NO_PERMISSIONS, type Permissions } from "../process/permissions.ts";
import { type GuestOptions, pathsOf } from "./guest/process/options.ts";

export type Engine = "python" | "javascript";

/** What the children of a template are. */
export type Forks = "single-use" | "reused";

const CIPHER = "@noble/ciphers/chacha.js";

const GUEST_PACKAGES: Record<Engine, string[]> = {
  python: [CIPHER, "pyodide", "pyodide/pyodide.asm.mjs"],
  javascript: [
    CIPHER,
    "acorn",
    "@jridgewell/sourcemap-codec",
    "quickjs-emscripten-core",
    "@jitl/quickjs-ffi-types",
    "@jitl/quickjs-wasmfile-release-sync",
    "@jitl/quickjs-wasmfile-release-sync/emscripten-module",
  ],
};

/** One specifier for each package that a sandbox imports or reads. */
export const SANDBOX_PACKAGES: readonly string[] = [
  ...new Set(Object.values(GUEST_PACKAGES).flat()),
  "events/events.js",
  "moment-timezone",
  "node-inspect-extracted",
  "readable-stream",
  "resolve-pkg-maps",
  "string_decoder/lib/string_decoder.js",
  "tzdata/timezone-data.json",
  "web-streams-polyfill",
];

const V8_FLAGS = [
  "--disallow-code-generation-from-strings",
  // Four times the default, in kB, so that the interpreters' own recursion limits are met before this one.
  "--stack-size=4000",
  "--wasm-stack-switching-stack-size=4000",
  // The interpreters keep their objects in wasm memory, so a large nursery would only be dead weight.
  "--max-semi-space-size=1",
  // Ten times the default, at which a fifth to a half of a boot's CPU time goes to optimising code that is not hot.
  "--wasm-tiering-budget=130000000",
  // Inlining doubles the time that optimising takes, and makes the interpreters no faster.
  "--no-wasm-inlining",
  "--expose-gc",
];

const TEMPLATE_FLAGS = [
  // A template's children have only the thread that forked them, so V8 must not rely on others.
  "--single-threaded",
  // Freeing superseded code would split its memory into dozens of mappings, and a fork takes time for each.
  "--no-wasm-code-gc",
];

/**
 * Whatever V8 compiles in a child that is used once, it compiles again in every other. So it compiles all code at the
 * start, keeps it, and optimises only what is very hot.
 */
const SINGLE_USE_FLAGS = ["--no-lazy", "--no-flush-bytecode", "--no-maglev", "--invocation-count-for-turbofan=20000"];

/** A boot fills some 50 MB of buffers. With huge pages, that takes half as many page faults. */
const HUGE_PAGES = { GLIBC_TUNABLES: "glibc.malloc.hugetlb=1" };

/** A program that runs in a sandbox process. It revokes its permissions before it runs anything untrusted. */
export interface Launch {
  engine: Engine;
  /** A module in that engine's guest folder. */
  entry: string;
  args: string[];
  permissions: Pick<Permissions, "read" | "write">;
  loadsLibc?: boolean;
  /** By default, it is not a template. */
  forks?: Forks;
  /** Its process, if that has been started already. */
  process?: Deno.ChildProcess;
}

export function guestFolder(engine: Engine): string {
  return fileURLToPath(new URL(`./guest/${engine}/`, import.meta.url));
}

/** A Python program, which the sandbox and the native engine both use. */
export const INSTALLER_PATH: string = join(guestFolder("python"), "wheel_installer.py");

/** The program that runs scripts. With `forks`, it is the template of the processes that do, used once or again. */
export function mainLaunch(engine: Engine, given: GuestOptions, forks?: Forks): Launch {
  // A process that is reused warms itself up, and rewinds fastest while its template stays as it is.
  const warmUp = forks && warmUpScripts(engine).slice(0, forks === "reused" ? 1 : undefined);
  const options: GuestOptions = { ...given, warmUp };

  const args = [JSON.stringify(options)];
  return { engine, entry: "main.ts", args, permissions: pathsOf(options), loadsLibc: true, forks };
}

function warmUpScripts(engine: Engine): string[] {
  const folder = join(guestFolder(engine), "warm_up");
  const names = Array.from(Deno.readDirSync(folder), ({ name }) => name);
  return names.filter((name) => /^\d+_\w+\.(py|js)$/.test(name)).sort().map((name) => join(folder, name));
}

/** A program that builds files for the cache. Its arguments are the files and folders that it reads. */
export function builderLaunch(entry: string, assets: string[]): Launch {
  return { engine: "python", entry, args: assets, permissions: { read: assets, write: [] } };
}

export function sandboxCommand(launch: Launch, cacheDir: string): Deno.Command {
  const { engine, entry, args, permissions, loadsLibc, forks } = launch;
  const flags = [...V8_FLAGS, ...forks ? TEMPLATE_FLAGS : [], ...forks === "single-use" ? SINGLE_USE_FLAGS : []];

  return denoCommand({
    entry: join(guestFolder(engine), entry),
    args,
    packages: GUEST_PACKAGES[engine],
    permissions: { ...NO_PERMISSIONS, ...permissions },
    loadsLibc,
    env: HUGE_PAGES,
    v8: { name: forks ?? "booted", flags },
  }, cacheDir);
}

/**
 * The host only reads these packages' files or passes them to guests. But an embedding project locks only the packages
 * in its module graph, so they have to be imported somewhere. `fetchBase` calls this if they are not locked yet.
 */
export const packagesToFetch = (): Promise<unknown>[] => [
  import("@jitl/quickjs-ffi-types"),
  import("@jitl/quickjs-wasmfile-release-sync"),
  import("@jridgewell/sourcemap-codec"),
  import("@noble/ciphers/chacha.js"),
  import("acorn"),
  import("events/events.js"),
  import("moment-timezone"),
  import("node-inspect-extracted"),
  import("pyodide"),
  import("quickjs-emscripten-core"),
  import("readable-stream"),
  import("resolve-pkg-maps"),
  import("string_decoder/lib/string_decoder.js"),
  import("tzdata/timezone-data.json", { with: { type: "json" } }),
  import("web-streams-polyfill"),
];

/** Matches `FramedChild.ended` when V8 or Deno has crashed. */
const CRASH = /^was killed by SIG(SEGV|BUS|ILL|TRAP|ABRT)|Deno has panicked|panicked at |^# Fatal /m;

export function isCrash(howItEnded: string): boolean {
  return CRASH.test(howItEnded);
}
