import { setTimeout as sleep } from "node:timers/promises";
import {
  type CreateSandboxFromImageParams,
  type Daytona,
  DaytonaConflictError,
  DaytonaError,
  DaytonaNotFoundError,
  type Sandbox,
} from "@daytona/sdk";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { RemoteDeps } from "../remote/transport.ts";
import { DEFAULT_IMAGE } from "../shared_settings.ts";
import type { DaytonaConfig } from "./config.ts";

const ASLEEP = ["stopped", "archived", "paused"];
const BROKEN = ["error", "build_failed"];
const POLL_MS = 250;

/** The sandbox that has a name, in whatever state the service has it. Other hosts may be using it too. */
export class NamedSandbox implements AsyncDisposable {
  readonly #sdk: Daytona;
  readonly #deps: RemoteDeps<DaytonaConfig>;
  readonly #name: string;
  readonly #disposal = new AbortController();
  #latest: Sandbox | undefined;
  #waking: Promise<Sandbox> | undefined;

  constructor(sdk: Daytona, deps: RemoteDeps<DaytonaConfig>) {
    this.#sdk = sdk;
    this.#deps = deps;
    this.#name = deps.throwaway
      ? `talaria-row-${crypto.randomUUID()}`
      : deps.config.workspace ?? `talaria-${deps.identity}`;
  }

  /** As it was last seen awake. It may have stopped since. */
  get latest(): Sandbox | undefined {
    return this.#latest;
  }

  /** Finds it, and creates or starts it if it must. Calls that overlap share the work. */
  wake(): Promise<Sandbox> {
    return this.#waking ??= this.#reachStarted().finally(() => this.#waking = undefined);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#disposal.abort();
    if (!this.#deps.throwaway) return;

    // One that is still being created would be missed.
    await this.#waking?.catch(() => {});

    try {
      await (await this.#find())?.delete();
    } catch (thrown) {
      const message = `The Daytona sandbox ${this.#name} is left for the service to delete: ${messageOf(thrown)}`;
      this.#deps.notify({ level: "warning", message });
    }
  }

  async #reachStarted(): Promise<Sandbox> {
    const deadline = Date.now() + START_SECONDS * 1000;

    while (Date.now() < deadline) {
      try {
        const sandbox = await this.#advance();
        if (sandbox.state === "started") return this.#latest = await this.#withIdleLimit(sandbox);
      } catch (thrown) {
        // Another host is creating or starting it.
        if (!(thrown instanceof DaytonaConflictError)) throw thrown;
      }

      await sleep(POLL_MS, undefined, { signal: this.#disposal.signal });
    }

    throw this.#unavailable(`did not start in ${START_SECONDS} seconds. Look at it in Daytona's dashboard.`);
  }

  async #advance(): Promise<Sandbox> {
    const sandbox = await this.#find();
    this.#disposal.signal.throwIfAborted();
    if (!sandbox) return await this.#create();

    const { state = "unknown" } = sandbox;
    if (BROKEN.includes(state)) {
      throw this.#unavailable(
        `is in the state ${state} (${sandbox.errorReason ?? "no reason given"}). ` +
          "Recover or delete it in Daytona's dashboard, or set another terminal.daytona.workspace.",
      );
    }

    if (ASLEEP.includes(state)) await this.#start(sandbox);
    return sandbox;
  }

  async #find(): Promise<Sandbox | undefined> {
    try {
      const sandbox = await this.#sdk.get(this.#name);
      return sandbox.state === "destroyed" ? undefined : sandbox;
    } catch (thrown) {
      if (thrown instanceof DaytonaNotFoundError) return undefined;
      throw thrown;
    }
  }

  #create(): Promise<Sandbox> {
    if (this.#latest) {
      if (this.#deps.throwaway) throw this.#unavailable("has been deleted, with this row's files. Run the row again.");

      const message = `The Daytona sandbox ${this.#name} has been deleted. A new one starts without its files.`;
      this.#deps.notify({ level: "warning", message });
    }

    return createSandbox(this.#sdk, this.#name, this.#deps);
  }

  async #start(sandbox: Sandbox): Promise<void> {
    this.#deps.notify({ level: "progress", message: `Waking the Daytona sandbox ${this.#name}` });

    try {
      await sandbox.start(START_SECONDS);
    } catch (thrown) {
      // The error does not matter if another host started the sandbox first.
      await sandbox.refreshData();
      if (ASLEEP.includes(sandbox.state ?? "")) throw thrown;
    }
  }

  /** A sandbox keeps its own limit unless one is configured. The service refuses to add one to auto-pause. */
  async #withIdleLimit(sandbox: Sandbox): Promise<Sandbox> {
    const { config } = this.#deps;
    const differs = config.timeout_idle_seconds !== undefined && sandbox.autoStopInterval !== idleMinutes(config);
    if (differs && !sandbox.autoPauseInterval) await sandbox.setAutostopInterval(idleMinutes(config));

    return sandbox;
  }

  #unavailable(problem: string): ToolError {
    return new ToolError("unavailable", `The Daytona sandbox ${this.#name} ${problem}`);
  }
}

/** The first use of an image builds a snapshot of it, and an archived sandbox comes back from cold storage. */
const START_SECONDS = 600;

const DEFAULT_IDLE_SECONDS = 300;
const USUAL_DISK_LIMIT_GB = 10;

/** The service counts in whole minutes. */
function idleMinutes(config: DaytonaConfig): number {
  return Math.ceil((config.timeout_idle_seconds ?? DEFAULT_IDLE_SECONDS) / 60);
}

async function createSandbox(sdk: Daytona, name: string, deps: RemoteDeps<DaytonaConfig>): Promise<Sandbox> {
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
      const fallback = fallbackFor(params, thrown);
      if (!fallback) throw thrown;

      notify({ level: "warning", message: fallback.warning });
      params = fallback.params;
    }
  }
}

function whole(amount: number | undefined, unit = 1): number | undefined {
  return amount ? Math.ceil(amount / unit) : undefined;
}

/** Hermes' examples ask for the region us-east-1 and a disk of 50 GB, which few accounts have. */
function fallbackFor(params: CreateSandboxFromImageParams, thrown: unknown) {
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
