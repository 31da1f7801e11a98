import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { sha256 } from "../../../runtime/lib/hash.ts";
import type { RemoteDeps, RemoteTransport } from "../remote/transport.ts";
import { DEFAULT_IMAGE } from "../shared_settings.ts";
import { findApptainer } from "./apptainer.ts";
import type { SingularityConfig } from "./config.ts";
import { localImage } from "./image.ts";
import { Instance } from "./instance.ts";
import { HOME, mountable, planMounts } from "./mounts.ts";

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
    const advice = "Set terminal.singularity.data_dir to a folder that you can write to.";
    throw new ToolError("unavailable", `Could not make the container's folders: ${messageOf(cause)}. ${advice}`, {
      cause,
    });
  }
}
