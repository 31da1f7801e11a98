import { join } from "node:path";
import type { JournalConfig } from "../../../../runtime/journal/config.ts";
import { MIB } from "../../../../runtime/lib/limits.ts";
import type { Policy } from "../../../../runtime/policy/policy.ts";
import { temporaryFolderOf } from "../../../../runtime/policy/temporary_paths.ts";
import type { Confinement } from "../../../../runtime/process/confinement.ts";
import { NO_PERMISSIONS } from "../../../../runtime/process/permissions.ts";
import type { FileChange } from "../../../../runtime/runs/file_changes.ts";
import type { Attempt, AttemptFiles, FileRun, FileService } from "../../../../runtime/runs/file_service.ts";
import type { MachineInfo } from "../../../../runtime/tool/machine_info.ts";
import { machineOf } from "../../machine.ts";
import { CHANGE_LOG, ChangeSet } from "../changes/change_set.ts";
import { fileProgram } from "../confined_files.ts";
import type { RunSpec } from "../process/protocol.ts";
import { HostAttemptFiles } from "./attempt_files.ts";
import { admitNativePath } from "./native_paths.ts";
import { RunConnection } from "./run_connection.ts";

interface FileServiceDeps {
  config: JournalConfig;
  policy: Policy;
  confinement(): Confinement;
}

/**
 * Serves the files of runs through the file process, whichever machine they are on. The host never opens them itself,
 * because closing a database file would drop the locks that an embedding program holds on it.
 */
export class ProcessFileService implements FileService {
  readonly #deps: FileServiceDeps;
  readonly #attempts = new Map<string, HostAttemptFiles>();
  readonly #kept = new Map<string, RunConnection>();

  constructor(deps: FileServiceDeps) {
    this.#deps = deps;
  }

  open(attempt: Attempt): AttemptFiles {
    const startedAt = Date.now();
    const files = new HostAttemptFiles(attempt, {
      kept: this.#kept,
      connect: () => this.#connect(attempt, startedAt),
      onFinished: () => attempt.scope && this.#attempts.delete(attempt.id),
      admitsNative: (path) => admitNativePath(this.#deps.policy, attempt, path),
    });

    if (attempt.scope) this.#attempts.set(attempt.id, files);
    return files;
  }

  newTemporaryFolder(machine: MachineInfo): string | null {
    const root = machine.tmpdir ?? temporaryFolderOf(machine);
    const id = crypto.randomUUID();

    // A row's folder is deep already, and must leave room for the path of a Unix socket.
    return root === undefined ? null : join(root, machine.isolation ? id.slice(-10) : `talaria-${id.slice(-12)}`);
  }

  /** Returns `undefined` unless a script is running under this id. Changes by other calls are not tracked. */
  connectionOf(runId: string): Promise<RunConnection> | undefined {
    return this.#attempts.get(runId)?.connection();
  }

  changesOf(folder: string): FileChange[] {
    try {
      using log = Deno.openSync(join(folder, CHANGE_LOG));
      const read = (position: number, length: number) => {
        const bytes = new Uint8Array(length);
        log.seekSync(position, Deno.SeekMode.Start);
        return bytes.subarray(0, log.readSync(bytes) ?? 0);
      };
      return ChangeSet.read(read, log.statSync().size).remaining();
    } catch (error) {
      if (error instanceof Deno.errors.NotFound) return [];
      throw error;
    }
  }

  async diff(run: FileRun): ReturnType<FileService["diff"]> {
    await using connection = await this.#connect(run);
    const { files, isUndone } = await connection.call("changedFiles");
    const { unifiedDiff } = await import("../changes/unified_diff.ts");

    return {
      files_changed: files.map(({ path, change }) => ({ path, change })),
      diff: unifiedDiff(files),
      undone: isUndone,
    };
  }

  async undo(run: FileRun, force: boolean): ReturnType<FileService["undo"]> {
    await using connection = await this.#connect(run);
    return await connection.call("undo", force);
  }

  async recover(run: FileRun): ReturnType<FileService["recover"]> {
    await using connection = await this.#connect(run);
    return await connection.call("summarize", "recover");
  }

  async #connect(run: FileRun & Partial<Attempt>, startedAt = Date.now()): Promise<RunConnection> {
    const { policy, confinement } = this.#deps;
    const { machine, scope, signal = new AbortController().signal } = run;

    const permissions = scope && !machine.remote ? policy.filePermissions(scope) : NO_PERMISSIONS;
    const process = await confinement().sharedProcess(fileProgram(permissions));
    const posix = () => machineOf(run).remotePosix!(signal);

    return new RunConnection(process, this.#specOf(run, startedAt), { ...run, posix });
  }

  #specOf({ folder, machine, scope, isAtomic, retry }: FileRun & Partial<Attempt>, startedAt: number): RunSpec {
    const { config, policy } = this.#deps;
    const { workspace, remote } = machine;
    const temporaryRoots = policy.temporary.rootsAt(machine);

    // A batch row's workspace is destroyed with the row, so there is nothing to undo.
    const undoMb = scope?.principal.batch ? 0 : config.max_undo_mb;
    const maxMb = isAtomic ? config.max_size_mb || Number.MAX_SAFE_INTEGER / MIB : undoMb;

    return {
      folder,
      mode: !scope ? "offline" : retry ? "retry" : "live",
      runInfo: { workspace, temporaryRoots, startedAt },
      isRemote: remote !== undefined,
      limits: { maxBytes: Math.floor(maxMb * MIB), isAtomic },
      isDurable: config.synchronous === "full",
      openPaths: [workspace, ...temporaryRoots, ...policy.allowedPathsAt(machine)],
      privatePaths: isAtomic ? policy.pathPolicy(workspace).privatePaths : [],
      hasRules: policy.hasRules,
    };
  }
}
