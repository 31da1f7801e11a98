import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { unlessThrown } from "../lib/errors.ts";
import { cacheWriteError, denoCommand } from "../process/deno_command.ts";
import { NO_PERMISSIONS } from "../process/permissions.ts";
import { pipesOf } from "./file_protocol.ts";

export type Engine = "python" | "javascript";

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
  "moment-timezone",
  "node-inspect-extracted",
  "tzdata/timezone-data.json",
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
  "--expose-gc",
];

export interface Launch {
  engine: Engine;
  /** A module in that engine's guest folder. */
  entry: string;
  /**
   * Files and folders that the guest loads, passed as arguments. It revokes its permission to read them after booting.
   */
  assets: string[];
  /** The name of its pipes to the file process, if it has any. It is the first argument, before the assets. */
  channel?: string;
  cacheDir: string;
}

export function guestFolder(engine: Engine): string {
  return fileURLToPath(new URL(`./guest/${engine}/`, import.meta.url));
}

export function sandboxCommand({ engine, entry, assets, channel, cacheDir }: Launch): Deno.Command {
  const pipes = channel === undefined ? [] : Object.values(pipesOf(channel));

  return denoCommand({
    entry: join(guestFolder(engine), entry),
    args: channel === undefined ? assets : [channel, ...assets],
    packages: GUEST_PACKAGES[engine],
    permissions: { ...NO_PERMISSIONS, read: [...assets, ...pipes], write: pipes },
    v8Flags: V8_FLAGS,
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
  import("moment-timezone"),
  import("node-inspect-extracted"),
  import("pyodide"),
  import("quickjs-emscripten-core"),
  import("tzdata/timezone-data.json", { with: { type: "json" } }),
];

/** Matches `FramedChild.ended` when V8 or Deno has crashed. */
const CRASH = /^was killed by SIG(SEGV|BUS|ILL|TRAP|ABRT)|Deno has panicked|panicked at |^# Fatal /m;

export function isCrash(howItEnded: string): boolean {
  return CRASH.test(howItEnded);
}

/**
 * Deno verifies everything in its cache except V8's compiled code, and damage there would crash every later process. So
 * that code is removed after a crash, and Deno regenerates it.
 */
export function removeCodeCache(cacheDir: string): void {
  const folder = join(cacheDir, "deno");

  try {
    for (const { name } of Deno.readDirSync(folder)) {
      if (name.startsWith("v8_code_cache")) Deno.removeSync(join(folder, name));
    }
  } catch {
    // Either another process is removing it too, or the next start will report what is wrong with the folder.
  }
}

/** Creates the pair of named pipes between one sandbox and the file process. Returns the channel's name. */
export async function makeChannel(folder: string): Promise<string> {
  const channel = join(folder, crypto.randomUUID());

  try {
    Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
    const { success, stderr } = await new Deno.Command("mkfifo", {
      args: ["-m", "600", ...Object.values(pipesOf(channel))],
      cwd: "/",
      clearEnv: true,
      env: { PATH: `/usr/bin:/bin:${Deno.env.get("PATH") ?? ""}` },
    }).output();

    if (!success) throw new Error(new TextDecoder().decode(stderr).trim());
    return channel;
  } catch (cause) {
    throw cacheWriteError(folder, cause);
  }
}

export function removeChannel(channel: string): void {
  for (const pipe of Object.values(pipesOf(channel))) unlessThrown(() => Deno.removeSync(pipe));
}
