import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { hostname } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { sha256 } from "../../../runtime/lib/hash.ts";
import { expandHome, isWithin } from "../../../runtime/lib/paths.ts";
import type { RemoteDeps, RemoteTransport } from "../remote/transport.ts";
import { DEFAULT_IMAGE } from "../shared_settings.ts";
import { findApptainer } from "./apptainer.ts";
import type { SingularityConfig } from "./config.ts";
import { localImage } from "./image.ts";
import { Instance } from "./instance.ts";

/** Without `--no-privs`, root asks for every capability, and fails on a host that withholds one. */
const CONTAINED = ["--no-privs", "--containall"];

/** Joins the instance that these settings stand for, starting it if nobody has. */
export async function openSingularity(deps: RemoteDeps<SingularityConfig>): Promise<RemoteTransport> {
  const { config, cwd, identity, hostWorkspace, throwaway, signal } = deps;
  const isThrowaway = throwaway !== undefined;

  const apptainer = findApptainer(config.program, deps.env);
  const data = mountable(resolve(hostWorkspace, config.data_dir ?? join(deps.hostHome, "singularity")));
  const store = join(data, "images");
  const image = await localImage(throwaway?.image ?? config.image ?? DEFAULT_IMAGE, { ...deps, apptainer, store });

  const owner = isThrowaway ? `row-${randomBytes(6).toString("hex")}` : identity;
  const [home, ownWorkspace] = [join(data, owner, "home"), join(data, owner, "workspace")];
  const mounts = planMounts({ binds: config.binds, cwd, hostWorkspace, ownWorkspace, isThrowaway });
  const args = [...CONTAINED, `--home=${home}:${HOME}`, ...mounts.args, ...config.extra_args, image];

  // The nodes of a cluster share their folders, but not their instances.
  const digest = sha256(JSON.stringify([hostname(), args])).slice(0, 8);
  const stateFolder = isThrowaway ? join(data, owner) : join(data, owner, digest);
  await makeFolders(stateFolder, home, ownWorkspace);

  return await Instance.open({
    apptainer,
    name: `talaria-${owner}-${digest}`,
    stateFolder,
    isThrowaway,
    args: [`--workdir=${join(stateFolder, "scratch")}`, ...args],
    workspace: mounts.folder,
  }, signal);
}

async function makeFolders(...paths: string[]): Promise<void> {
  try {
    for (const path of paths) await Deno.mkdir(path, { recursive: true, mode: 0o700 });
  } catch (cause) {
    const hint = "Set terminal.singularity.data_dir to a folder that you can write to.";
    throw new ToolError("unavailable", `Could not make the container's folders: ${messageOf(cause)}. ${hint}`, {
      cause,
    });
  }
}

/** Not the user's own path, which would hide what an image keeps in /root. */
const HOME = "/home/talaria";

const DEFAULT_WORKSPACE = "/workspace";
const NEVER_COVERED = ["/", "/tmp", "/var/tmp"];

interface Bind {
  source: string;
  target: string;
  isReadOnly: boolean;
}

interface Settings {
  binds: readonly string[];
  cwd?: string;
  hostWorkspace: string;
  /** The folder here that becomes the workspace, unless something else provides one. */
  ownWorkspace: string;
  isThrowaway: boolean;
}

/** Chooses the workspace, and gives the options that mount it and the binds. */
function planMounts(settings: Settings): { folder: string; args: string[] } {
  const { cwd, ownWorkspace, isThrowaway } = settings;
  let binds = settings.binds.map((text) => parseBind(text, settings.hostWorkspace));
  if (isThrowaway) binds = binds.map((bind) => ({ ...bind, isReadOnly: true }));

  const writable = binds.find(({ source, isReadOnly }) => !isReadOnly && statSync(source).isDirectory());
  const folder = resolve(HOME, expandHome(cwd ?? writable?.target ?? DEFAULT_WORKSPACE, HOME));
  if (isThrowaway) binds = binds.filter(({ target }) => !isWithin(folder, target));

  // The image is read-only, so a workspace in it could be neither made nor written to.
  const provided = [HOME, ...binds.map(({ target }) => target)];
  if (!NEVER_COVERED.includes(folder) && !provided.some((target) => isWithin(folder, target))) {
    binds.unshift({ source: ownWorkspace, target: folder, isReadOnly: false });
  }

  const args = binds.map(({ source, target, isReadOnly }) => {
    return `--bind=${mountable(source)}:${mountable(target)}:${isReadOnly ? "ro" : "rw"}`;
  });
  return { folder, args };
}

function mountable(path: string): string {
  if (!/[:,]/.test(path)) return path;
  throw new ToolError("unavailable", `Apptainer cannot mount ${path}. Choose a path with no colon or comma.`);
}

function parseBind(text: string, hostWorkspace: string): Bind {
  const [given = "", target, mode] = text.split(":");
  const source = isAbsolute(given) ? given : resolve(hostWorkspace, given);

  if (!statSync(source, { throwIfNoEntry: false })) {
    throw new ToolError("unavailable", `${source} does not exist. Create it, or change terminal.singularity.binds.`);
  }
  return { source, target: resolve(target ?? source), isReadOnly: mode === "ro" };
}
