/** Builds the command lines of Deno child processes: sandboxes, the file backend, plugins and workers. */

// Without this, a project that imports the library checks it against an older copy that some dependency brings.
/// <reference types="@types/node" />

import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, ToolError, unlessThrown } from "../lib/errors.ts";
import { sha256 } from "../lib/hash.ts";
import { adaptForDeno, permissionFlags, type Permissions, permissionSet } from "./permissions.ts";

/** A child inherits no environment variable from the host. */
const PROCESS_SETTINGS = {
  DENO_NO_UPDATE_CHECK: "1",
  DENO_NO_PACKAGE_JSON: "1",
  NO_COLOR: "1",
  // Left alone, glibc holds on to some 50 MB that V8's compilers have finished with.
  MALLOC_MMAP_THRESHOLD_: "131072",
};

/** `Deno.Command` can pipe only the three standard streams, so a shell moves them to 3 and 4 and then runs `exec`. */
const MOVE_FRAMES = 'exec "$@" 3<&0 4>&1 </dev/null >&2';

/** Deno reads a file of permissions as it starts. Most are for one process only, and would pile up. */
const KEEP_PERMISSIONS_MS = 10 * 60_000;

export interface DenoProgram {
  /** The path of its main module. */
  entry: string;
  args?: readonly string[];
  /** The dependencies that it imports by name. The child cannot resolve packages, so it gets an import map of these. */
  packages?: readonly string[];
  permissions: Permissions | "all";
  /** Grants FFI so that it can load the C library. The program must then revoke that permission. */
  loadsLibc?: boolean;
  /** Programs whose flags have the same `name` share a cache of compiled code. */
  v8?: { name: string; flags: readonly string[] };
  /** It reads frames from descriptor 3 and writes them to 4. Its stdin is empty, and its stdout joins its stderr. */
  usesSidePipes?: boolean;
  /** Turns its command line into that of a program which starts it. */
  wrap?(command: string[]): string[];
  cwd?: string;
  env?: Readonly<Record<string, string>>;
}

export function packageFile(specifier: string): string {
  return fileURLToPath(import.meta.resolve(specifier));
}

export function denoCommand(program: DenoProgram, cacheDir: string): Deno.Command {
  const { entry, args = [], packages = [], permissions, v8, cwd = "/", env } = program;
  const imports = Object.fromEntries(packages.map((name) => [name, import.meta.resolve(name)]));
  const denoDir = prepareDenoDir(cacheDir, v8?.name ?? "default");

  const command = [
    ...program.usesSidePipes ? ["/bin/sh", "-c", MOVE_FRAMES, "talaria"] : [],
    Deno.execPath(),
    "run",
    "--quiet",
    "--no-lock",
    "--no-npm",
    "--no-remote",
    "--no-prompt",
    `--import-map=data:application/json,${encodeURIComponent(JSON.stringify({ imports }))}`,
    ...permissions === "all" ? ["--no-config", "--allow-all"] : grantArguments(adaptForDeno(permissions), denoDir),
    ...program.loadsLibc ? ["--allow-ffi"] : [],
    ...v8 ? [`--v8-flags=${v8.flags.join(",")}`] : [],
    entry,
    ...args,
  ];
  const [executable, ...rest] = program.wrap?.(command) ?? command;

  return new Deno.Command(executable!, {
    args: rest,
    cwd,
    clearEnv: true,
    env: { ...env, ...PROCESS_SETTINGS, DENO_DIR: denoDir },
    // With its own process group, the child does not get the terminal's Ctrl-C before the host has shut its work down.
    detached: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  });
}

export function cacheWriteError(cacheDir: string, cause: unknown): ToolError {
  const hint = "Fix that, or set sandbox.cache_dir to another folder.";
  return new ToolError("failed", `Cannot write to the cache in ${cacheDir}: ${messageOf(cause)}. ${hint}`, { cause });
}

/**
 * A comma in a flag would split one path into two, and cannot be escaped. Such paths go in a Deno config file instead.
 */
function grantArguments(permissions: Permissions, denoDir: string): string[] {
  const { read, write, denyRead, denyWrite } = permissions;
  const hasComma = [read, write, denyRead, denyWrite].flat().some((path) => path.includes(","));
  if (!hasComma) return ["--no-config", ...permissionFlags(permissions)];

  const config = JSON.stringify({ permissions: { default: permissionSet(permissions) } });
  const file = join(denoDir, `${sha256(config)}.json`);
  const draft = `${file}.${Deno.pid}`;

  removeOldPermissionFiles(denoDir);
  Deno.writeTextFileSync(draft, config);
  Deno.renameSync(draft, file);
  return ["--config", file, "--permission-set"];
}

/** Drafts count too. Another process may be removing the same files. */
function removeOldPermissionFiles(denoDir: string): void {
  for (const { name } of Deno.readDirSync(denoDir)) {
    const path = join(denoDir, name);
    const isOld = () => Date.now() - Number(Deno.statSync(path).mtime) > KEEP_PERMISSIONS_MS;
    if (name.includes(".json")) unlessThrown(() => isOld() && Deno.removeSync(path));
  }
}

/**
 * Creates the folder for Deno's compile cache. Each set of flags has its own, because V8 rejects code that was compiled
 * with other flags, and Deno then replaces it.
 *
 * `localStorage` and `caches` need no permission, and write below `location_data` in this folder. A plain file with that
 * name blocks both, however a program reaches them.
 */
function prepareDenoDir(cacheDir: string, flagsName: string): string {
  const folder = join(cacheDir, "deno", flagsName);

  try {
    Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
    Deno.writeTextFileSync(join(folder, "location_data"), "");
    return folder;
  } catch (cause) {
    throw cacheWriteError(cacheDir, cause);
  }
}

/**
 * Deno verifies everything in its cache except V8's compiled code, and damage there would crash every later process. So
 * that code is removed after a crash, and Deno regenerates it.
 */
export function removeCodeCache(cacheDir: string): void {
  // On an error, either another process is removing it too, or the next start will report what is wrong with the folder.
  const pathsIn = (folder: string) =>
    unlessThrown(() => Array.from(Deno.readDirSync(folder), ({ name }) => join(folder, name))) ?? [];

  for (const path of pathsIn(join(cacheDir, "deno")).flatMap(pathsIn)) {
    if (basename(path).startsWith("v8_code_cache")) unlessThrown(() => Deno.removeSync(path));
  }
}

export const MANIFEST: string = fileURLToPath(new URL("../../deno.json", import.meta.url));

/**
 * Flags for a trusted program that runs in its own Deno with our dependencies. Like the installed command, it fetches
 * only the packages that it imports, and never rewrites the lock file.
 */
export const OWN_DENO_FLAGS = ["-A", "--quiet", "--frozen", "--config", MANIFEST] as const;
