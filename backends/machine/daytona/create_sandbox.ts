import { type CreateSandboxFromImageParams, type Daytona, DaytonaError, type Sandbox } from "@daytona/sdk";
import type { RemoteDeps } from "../remote/transport.ts";
import { DEFAULT_IMAGE } from "../shared_settings.ts";
import type { DaytonaConfig } from "./config.ts";

/** The first use of an image builds a snapshot of it, and an archived sandbox comes back from cold storage. */
export const START_SECONDS = 600;

const DEFAULT_IDLE_SECONDS = 300;
const USUAL_DISK_LIMIT_GB = 10;

/** The service counts in whole minutes. */
export function idleMinutes(config: DaytonaConfig): number {
  return Math.ceil((config.timeout_idle_seconds ?? DEFAULT_IDLE_SECONDS) / 60);
}

export async function createSandbox(sdk: Daytona, name: string, deps: RemoteDeps<DaytonaConfig>): Promise<Sandbox> {
  const { config, env, throwaway, notify } = deps;
  const image = throwaway?.image ?? config.image ?? DEFAULT_IMAGE;

  let params: CreateSandboxFromImageParams = {
    name,
    image,
    target: config.region || env.DAYTONA_TARGET,
    labels: { talaria: deps.identity },
    resources: { cpu: whole(config.cpu), memory: whole(config.memory_mb, 1024), disk: whole(config.disk_mb, 1024) },
    autoStopInterval: idleMinutes(config),
    // The service then deletes it when it stops, even if this host has died.
    ephemeral: throwaway !== undefined,
  };

  notify({ level: "progress", message: `Creating the Daytona sandbox ${name} from ${image}` });

  while (true) {
    try {
      return await sdk.create(params, { timeout: START_SECONDS });
    } catch (thrown) {
      const second = secondChoice(params, thrown);
      if (!second) throw thrown;

      notify({ level: "warning", message: second.warning });
      params = second.params;
    }
  }
}

function whole(amount: number | undefined, unit = 1): number | undefined {
  return amount ? Math.ceil(amount / unit) : undefined;
}

/** Hermes' examples ask for the region us-east-1 and a disk of 50 GB, which few accounts have. */
function secondChoice(params: CreateSandboxFromImageParams, thrown: unknown) {
  if (!(thrown instanceof DaytonaError) || ![400, 403, 404].includes(thrown.statusCode ?? 0)) return undefined;

  const continent = params.target?.match(/^(us|eu)-/)?.[1];
  if (continent && /region|target/i.test(thrown.message)) {
    return {
      params: { ...params, target: continent },
      warning: `Daytona refused the region ${params.target}. Trying ${continent}.`,
    };
  }

  const disk = params.resources?.disk ?? 0;
  if (disk > USUAL_DISK_LIMIT_GB && /disk/i.test(thrown.message)) {
    return {
      params: { ...params, resources: { ...params.resources, disk: USUAL_DISK_LIMIT_GB } },
      warning: `Daytona refused a disk of ${disk} GB. Trying ${USUAL_DISK_LIMIT_GB} GB.`,
    };
  }
}
