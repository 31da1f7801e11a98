import { posix, resolve } from "node:path";
import { sha256 } from "../../../runtime/lib/hash.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { expandHome, isWithin } from "../../../runtime/lib/paths.ts";
import type { RemoteDeps } from "../remote/transport.ts";
import { DEFAULT_IMAGE } from "../shared_settings.ts";
import type { DockerConfig } from "./config.ts";
import type { Docker } from "./engine.ts";

/** On every container and volume. Its value is the identity of the workspace. */
export const LABEL = "talaria.workspace";

/** Not under /home, which users bind. */
const OWN_HOME = "/talaria-home";
const SECRETS = "/run/secrets";
const DEFAULT_CPU = 1;
const DEFAULT_MEMORY_MB = 5120;
const FILE_CAPABILITIES = ["DAC_OVERRIDE", "CHOWN", "FOWNER"];
const USER_CAPABILITIES = ["SETUID", "SETGID"];

/** The settings, translated into the engine's options. */
export interface Plan {
  /** For the container that hosts share. Other settings give another name. */
  name: string;
  folder: string;
  /** Whether the workspace is a volume of Talaria's, whose owner may therefore be changed. */
  ownsFolder: boolean;
  options: Docker.ContainerCreateOptions & { Image: string; HostConfig: Docker.HostConfig };
}

export function planContainer(deps: RemoteDeps<DockerConfig>): Plan {
  const { config, identity, throwaway } = deps;
  const user = userOf(config);
  const wanted = deps.cwd ?? config.working_dir;

  // The image's home cannot be written by another user, nor be named before a container runs.
  const needsHome = config.read_only || user !== undefined || !wanted.startsWith("/");
  const home = config.env.HOME ?? (needsHome ? OWN_HOME : undefined);
  const folder = posix.resolve("/", home ?? "", expandHome(wanted, "."));

  const binds = bindsOf(deps, folder);
  const ownsFolder = folder !== "/" && !binds.some((bind) => isWithin(folder, targetOf(bind)));
  const labels = { [LABEL]: identity };
  const volume: Docker.MountSettings = {
    Type: "volume",
    // A volume with no name is removed with its container.
    Source: throwaway ? "" : `talaria-${identity}`,
    Target: folder,
    VolumeOptions: { Labels: labels, NoCopy: false, DriverConfig: { Name: "local", Options: {} } },
  };

  const isHomeBound = binds.some((bind) => isWithin(home ?? "", targetOf(bind)));
  const scratch = memoryFolders(config.read_only, needsHome && !isHomeBound ? home : undefined, user);

  // A bind over the secrets is left for the engine to refuse: they must not be written to a disk.
  const mounted = [folder, ...binds.map(targetOf)].filter((path) => path !== SECRETS);

  const options = {
    Image: throwaway?.image || config.image || DEFAULT_IMAGE,
    User: user,
    WorkingDir: "/",
    Env: Object.entries({ ...config.env, ...home && { HOME: home } }).map((pair) => pair.join("=")).sort(),
    Labels: labels,
    Healthcheck: { Test: ["NONE"] },
    HostConfig: {
      ...confinement(config),
      Binds: binds,
      Mounts: ownsFolder ? [volume] : [],
      Tmpfs: Object.fromEntries(scratch.filter(([path]) => !mounted.includes(path))),
    },
  };

  const settings = JSON.stringify([options, config.env_passthrough, config.credential_files]);
  const digest = sha256(settings).slice(0, 12);
  return { name: `talaria-${identity}-${digest}`, folder, ownsFolder, options };
}

function userOf({ user, run_as_host_user }: DockerConfig): string | undefined {
  if (user !== undefined && user !== "") return String(user);
  return run_as_host_user ? `${Deno.uid()}:${Deno.gid()}` : undefined;
}

function confinement(config: DockerConfig): Docker.HostConfig {
  const named = (names: string[] = []) => names.map((name) => name.toUpperCase().replace(/^CAP_/, ""));
  const dropped = named(config.cap_drop);
  const usual = config.run_as_host_user ? FILE_CAPABILITIES : [...FILE_CAPABILITIES, ...USER_CAPABILITIES];
  const kept = usual.filter((name) => !dropped.includes(name) && !dropped.includes("ALL"));
  const memory = (config.memory_mb ?? DEFAULT_MEMORY_MB) * MIB;

  return {
    ReadonlyRootfs: config.read_only,
    NetworkMode: config.network_mode,
    CapDrop: ["ALL"],
    CapAdd: [...new Set([...kept, ...named(config.cap_add)])],
    SecurityOpt: ["no-new-privileges"],
    NanoCpus: Math.round((config.cpu ?? DEFAULT_CPU) * 1e9),
    Memory: memory,
    MemorySwap: memory,
    PidsLimit: config.pids_limit,
    Init: true,
    AutoRemove: true,
    LogConfig: { Type: "none", Config: {} },
  };
}

function bindsOf({ config, hostWorkspace, throwaway }: RemoteDeps<DockerConfig>, folder: string): string[] {
  const binds = config.binds.map((bind) =>
    bind.replace(/^\.\.?(\/[^:]*)?(?=:)/, (path) => resolve(hostWorkspace, path))
  );

  if (throwaway) return binds.filter((bind) => !sharesFolder(bind, folder));
  if (!config.mount_workspace || binds.some((bind) => targetOf(bind) === folder)) return binds;
  return [...binds, `${hostWorkspace}:${folder}`];
}

function sharesFolder(bind: string, folder: string): boolean {
  const isReadOnly = bind.split(":")[2]?.split(",").includes("ro");
  return isWithin(folder, targetOf(bind)) || (isWithin(targetOf(bind), folder) && !isReadOnly);
}

/** Each tmpfs with its options. The engine's default is noexec, which would break builds in /tmp. */
function memoryFolders(isReadOnly: boolean, home: string | undefined, user = ""): [string, string][] {
  const [, uid, gid = "0"] = /^(\d+)(?::(\d+))?$/.exec(user) ?? [];
  const forUser = uid ? `uid=${uid},gid=${gid},mode=0700` : "mode=1777";

  const folders: [string, string][] = [[SECRETS, `noexec,${forUser}`]];
  if (home) folders.push([home, `exec,${forUser}`]);
  if (isReadOnly) folders.push(["/tmp", "exec,mode=1777"], ["/var/tmp", "exec,mode=1777"]);
  return folders;
}

function targetOf(bind: string): string {
  return posix.resolve("/", bind.split(":")[1] ?? bind);
}
