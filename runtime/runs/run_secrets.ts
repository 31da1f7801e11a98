import type { RunIndex, RunRow } from "../journal/run_index.ts";
import type { RunLog } from "../journal/run_log.ts";
import { markerError, type Secret, type Secrets } from "../lib/secrets.ts";
import type { EnvFiles } from "../policy/env_files.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import { readRequest } from "./recording.ts";
import { hasOutsideState, type RunResult, type Script } from "./script.ts";

const REMOTE_TIMEOUT_MS = 10_000;

/**
 * Keeps a run masked in other processes, and after its `.env*` files have changed. A run records only those of their
 * secrets that its entries hold anyway.
 */
export class RunSecrets {
  readonly #index: RunIndex;
  readonly #secrets: Secrets;
  readonly #envFiles: EnvFiles;

  constructor(index: RunIndex, secrets: Secrets, envFiles: EnvFiles) {
    this.#index = index;
    this.#secrets = secrets;
    this.#envFiles = envFiles;
  }

  /** A `[secret NAME]` that the script's author has copied into its code or its inputs. */
  markerIn({ code, inputs }: Script): string | undefined {
    return this.#secrets.markersIn([code, inputs])[0];
  }

  /** Throws if no call would show what becomes of a marker: in a native script, or in the later runs of a session. */
  checkScript(script: Script, workspace: string): void {
    this.#envFiles.refresh(workspace);

    const marker = hasOutsideState(script) && this.markerIn(script);
    if (marker) throw markerError(marker, "The script");
  }

  /** No call will name the files that a native script reads, and it may print or remove one before it ends. */
  async beforeNative({ code }: Script, machine: MachineInfo, signal: AbortSignal): Promise<void> {
    await this.#envFiles.follow({ command: code }, machine, signal);
  }

  /** Call just before the run's last entry, with that entry's data. */
  async record(
    log: RunLog,
    last: string,
    machine: MachineInfo,
    script?: Script,
    engine?: RunResult["engine"],
  ): Promise<void> {
    if (script && engine === "native") {
      await this.#envFiles.follow(
        { command: script.code, output: last },
        machine,
        AbortSignal.timeout(REMOTE_TIMEOUT_MS),
      );
    } else if (!machine.remote) this.#envFiles.refresh(machine.workspace);
    if (!this.#secrets.hasFound) return;

    const held = new Set(this.#secrets.foundIn(last));
    log.flush();
    try {
      for (const { data } of this.#index.entries(log.number)) {
        for (const secret of this.#secrets.foundIn(data)) held.add(secret);
      }
    } catch {
      // A run must end even if the store is damaged.
    }
    if (held.size > 0) log.append("secrets", 0, JSON.stringify([...held]));
  }

  /** Call before showing anything of a run. One that was killed has recorded nothing, so its files are read too. */
  recall(run: RunRow): void {
    for (const { data } of this.#index.entries(run.number, { kinds: ["secrets"] })) {
      for (const secret of JSON.parse(data) as Secret[]) this.#secrets.addFound(secret);
    }
    this.#envFiles.refresh(readRequest(this.#index, run).workspace);
  }
}
