/** How every child that runs JavaScript is started: sandboxes, the file backend and plugins. */

// Without this, a project that imports the library checks it against an older copy that some dependency brings.
/// <reference types="@types/node" />

import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, ToolError } from "../lib/errors.ts";
import { sha256 } from "../lib/hash.ts";
import { permissionFlags, type Permissions, permissionSet, spelledForDeno } from "./permissions.ts";

/** None of a child's environment comes from the host's. */
const PROCESS_SETTINGS = {
  DENO_NO_UPDATE_CHECK: "1",
  DENO_NO_PACKAGE_JSON: "1",
  NO_COLOR: "1",
  // Left alone, glibc holds on to some 50 MB that V8's compilers have finished with.
  MALLOC_MMAP_THRESHOLD_: "131072",
};

/** `Deno.Command` can pipe only the three standard streams, so a shell renumbers them and then becomes the program. */
const MOVE_FRAMES = 'exec "$@" 3<&0 4>&1 </dev/null >&2';

export interface DenoProgram {
  /** The path of its main module. */
  entry: string;
  args?: readonly string[];
  /** The dependencies that it imports by name. It resolves no package itself, so it is told where these are. */
  packages?: readonly string[];
  permissions: Permissions;
  /** It may load the C library, and gives that permission up once it has. */
  loadsLibc?: boolean;
  v8Flags?: readonly string[];
  /** It reads frames from descriptor 3 and writes them to 4. Its stdin is empty, and its stdout joins its stderr. */
  framesAside?: boolean;
  cwd?: string;
  env?: Readonly<Record<string, string>>;
}

/** The path of a file in one of our dependencies. */
export function packageFile(specifier: string): string {
  return fileURLToPath(import.meta.resolve(specifier));
}

export function denoCommand(program: DenoProgram, cacheDir: string): Deno.Command {
  const { entry, args = [], packages = [], permissions, v8Flags = [], cwd = "/", env } = program;
  const imports = Object.fromEntries(packages.map((name) => [name, import.meta.resolve(name)]));
  const denoDir = sealedDenoDir(cacheDir);

  return new Deno.Command(program.framesAside ? "/bin/sh" : Deno.execPath(), {
    args: [
      ...program.framesAside ? ["-c", MOVE_FRAMES, "talaria", Deno.execPath()] : [],
      "run",
      "--quiet",
      "--no-lock",
      "--no-npm",
      "--no-remote",
      "--no-prompt",
      `--import-map=data:application/json,${encodeURIComponent(JSON.stringify({ imports }))}`,
      ...grantArguments(spelledForDeno(permissions), denoDir),
      ...program.loadsLibc ? ["--allow-ffi"] : [],
      ...v8Flags.length > 0 ? [`--v8-flags=${v8Flags.join(",")}`] : [],
      entry,
      ...args,
    ],
    cwd,
    clearEnv: true,
    env: { ...env, ...PROCESS_SETTINGS, DENO_DIR: denoDir },
    // A group of its own keeps Ctrl-C at the terminal from reaching it before the host has wound its work up.
    detached: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  });
}

export function unusableCache(cacheDir: string, cause: unknown): ToolError {
  const hint = "Mend that, or set sandbox.cache_dir to another folder.";
  return new ToolError("failed", `Cannot write to the cache in ${cacheDir}: ${messageOf(cause)}. ${hint}`, { cause });
}

/** In a flag, a comma would split one path into two, and nothing escapes it. Only a config file can say such a path. */
function grantArguments(permissions: Permissions, denoDir: string): string[] {
  const { read, write, denyRead, denyWrite } = permissions;
  const hasComma = [read, write, denyRead, denyWrite].flat().some((path) => path.includes(","));
  if (!hasComma) return ["--no-config", ...permissionFlags(permissions)];

  const config = JSON.stringify({ permissions: { default: permissionSet(permissions) } });
  const file = join(denoDir, `${sha256(config)}.json`);
  const draft = `${file}.${Deno.pid}`;

  Deno.writeTextFileSync(draft, config);
  Deno.renameSync(draft, file);
  return ["--config", file, "--permission-set"];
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

export const MANIFEST: string = fileURLToPath(new URL("../../deno.json", import.meta.url));

/**
 * For a trusted program that runs in a Deno of its own, with our dependencies. As in the installed command, it fetches
 * only the packages that it imports, and never rewrites the lock file.
 */
export const OWN_DENO_FLAGS = [
  "-A",
  "--quiet",
  "--frozen",
  "--unstable-npm-lazy-caching",
  "--config",
  MANIFEST,
] as const;
