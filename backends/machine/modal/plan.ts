import { posix } from "node:path";
import type { SandboxCreateParams } from "modal";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { expandHome } from "../../../runtime/lib/paths.ts";
import type { RemoteDeps } from "../remote/transport.ts";
import { DEFAULT_IMAGE } from "../shared_settings.ts";
import type { ModalConfig } from "./config.ts";

const DEFAULT_FOLDER = "/workspace";
const DEFAULT_IDLE_SECONDS = 300;

/** Modal runs everything as root, whatever user the image names. */
const HOME = "/root";
const UNMOUNTABLE = ["/", HOME, "/tmp"];

/** A row's files end with its sandbox, so the idle timeout serves only to clean up after a host that died. */
const THROWAWAY_IDLE_SECONDS = 3600;

export interface Plan {
  app: string;
  environment?: string;
  image: string;
  folder: string;
  /** The name by which the sandbox is found again, and the Volume that keeps its files. Absent for a throwaway. */
  kept?: { name: string; volume: string; mountPath: string };
  limits: SandboxCreateParams;
}

export function planSandbox({ config, cwd, identity, throwaway, notify }: RemoteDeps<ModalConfig>): Plan {
  const image = throwaway?.image ?? config.image ?? DEFAULT_IMAGE;
  // The SDK pastes it into a Dockerfile.
  if (!/^\w[\w./:@-]*$/.test(image)) {
    throw new ToolError("unavailable", `${JSON.stringify(image)} is not an image. Name one such as ${DEFAULT_IMAGE}.`);
  }

  const folder = posix.resolve(HOME, expandHome(cwd ?? DEFAULT_FOLDER, HOME));
  const idleSeconds = config.timeout_idle_seconds ?? DEFAULT_IDLE_SECONDS;
  const common = { app: config.app, environment: config.environment, image, folder };
  if (throwaway) return { ...common, limits: limitsOf(config, Math.max(idleSeconds, THROWAWAY_IDLE_SECONDS)) };

  const mountPath = UNMOUNTABLE.includes(folder) ? DEFAULT_FOLDER : folder;
  if (mountPath !== folder) {
    const message = `Modal cannot mount a Volume at ${folder}, so only files under ${mountPath} outlive the sandbox. ` +
      "Set terminal.cwd to another folder to keep the workspace.";
    notify({ level: "warning", message });
  }

  const name = config.sandbox ?? `talaria-${identity}`;
  return { ...common, kept: { name, volume: config.volume ?? name, mountPath }, limits: limitsOf(config, idleSeconds) };
}

function limitsOf(config: ModalConfig, idleSeconds: number): SandboxCreateParams {
  const cpu = config.cpu || undefined;
  const memoryMiB = config.memory_mb || undefined;

  return {
    cpu,
    cpuLimit: cpu,
    memoryMiB,
    memoryLimitMiB: memoryMiB,
    timeoutMs: config.timeout_seconds * 1000,
    idleTimeoutMs: Math.min(idleSeconds, config.timeout_seconds) * 1000,
  };
}
