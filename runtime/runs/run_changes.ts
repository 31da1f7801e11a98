import type { Journal } from "../journal/journal.ts";
import { isFinal, type RunRow } from "../journal/run_index.ts";
import { messageOf, ToolError } from "../lib/errors.ts";
import type { Notify } from "../lib/notice.ts";
import type { Secrets } from "../lib/secrets.ts";
import type { EnvFiles } from "../policy/env_files.ts";
import type { EnabledTools } from "../tool/scope.ts";
import type { ToolNames } from "./engines.ts";
import type { RunDiff, RunUndo } from "./file_changes.ts";
import type { FileRun, FileService } from "./file_service.ts";
import { progressOf, readRequest } from "./recording.ts";
import { ConflictError, type MachineOfRun, type RunControl } from "./run_control.ts";
import { describeRollback } from "./run_files.ts";
import type { RunSecrets } from "./run_secrets.ts";

const MAX_CONFLICTS_NAMED = 20;

interface RunChangesDeps {
  files: FileService;
  journal: Journal;
  control: RunControl;
  machineOfRun: MachineOfRun;
  secrets: Secrets;
  envFiles: EnvFiles;
  runSecrets: RunSecrets;
  toolNames: ToolNames;
  notify: Notify;
}

/** Shows and undoes the file changes of runs that have stopped. */
export class RunChanges {
  readonly #deps: RunChangesDeps;

  constructor(deps: RunChangesDeps) {
    this.#deps = deps;
  }

  /** Secrets are masked. */
  async diff(run: RunRow): Promise<RunDiff> {
    const { files, secrets, envFiles, runSecrets, control } = this.#deps;
    run = await control.release(run);
    if (run.host !== null) throw stillRunningError(run);
    if (!this.#hasRecord(run)) return { run_id: run.id, files_changed: [], diff: "", undone: false };

    runSecrets.recall(run);
    const changes = await files.diff(await this.#reach(run));
    envFiles.readDiff(changes.diff);
    return secrets.mask({ run_id: run.id, ...changes });
  }

  /** `enabled` is the caller's tools. */
  async undo(run: RunRow, { force = false, enabled }: { force?: boolean; enabled: EnabledTools }): Promise<RunUndo> {
    const { files, journal, toolNames: { writeFile } } = this.#deps;

    if (!isFinal(run.status) || run.host !== null) throw stillRunningError(run);
    if (!enabled.tools.has(writeFile)) {
      throw new ToolError(
        "not_enabled",
        `Undoing a run writes files, which needs ${writeFile}. Enable the file toolset.`,
      );
    }
    if (!this.#hasRecord(run)) return { run_id: run.id, restored: [], not_restored: [] };

    const { conflicts, ...outcome } = await files.undo(await this.#reach(run), force);
    if (conflicts.length > 0) throw conflictError(conflicts);

    if (run.needs_rollback) await journal.setNeedsRollback(run.id, false);
    if (outcome.restored.length > 0 && run.status !== "success") {
      await journal.markUnrepeatable(run.id, "The run's changes to files have been undone. Start a new run.");
    }
    return { run_id: run.id, ...outcome };
  }

  /** Rolls back the atomic runs whose hosts were killed. One that fails is tried again by the next process. */
  async recover(): Promise<void> {
    const { files, journal, notify } = this.#deps;

    // A damaged store must still open, so that its intact parts can be read.
    const runs = await Promise.try(() => journal.index.needingRollback()).catch((error) => {
      notify({ level: "warning", message: `No killed atomic run can be rolled back. ${messageOf(error)}` });
      return [];
    });

    for (const run of runs) {
      try {
        const summary = await files.recover(await this.#reach(run));
        await journal.setNeedsRollback(run.id, false);

        const message = `The run ${run.id} was killed. ${describeRollback(summary)}`;
        if (summary.notRestored.length > 0) notify({ level: "warning", message });
      } catch (error) {
        const message = `The atomic run ${run.id} was killed, and could not be rolled back: ${messageOf(error)}`;
        notify({ level: "warning", message });
      }
    }
  }

  /** Returns false if the run touched no file. Throws if that is not known. */
  #hasRecord(run: RunRow): boolean {
    if (progressOf(run).hasFiles) return true;
    if (readRequest(this.#deps.journal.index, run).temporary_folder !== undefined) return false;

    throw new ConflictError(
      "What this run did to files was not recorded: it is from an earlier version of Talaria, or it was not a script.",
    );
  }

  async #reach(run: RunRow): Promise<FileRun> {
    const { journal, control, machineOfRun } = this.#deps;
    const { workspace, remote } = readRequest(journal.index, run);

    await control.reachMachine(run);
    return {
      id: run.id,
      folder: journal.folderOf(run.id),
      machine: machineOfRun(run.owner, workspace, remote?.backend),
      isAtomic: false,
    };
  }
}

function stillRunningError({ status }: RunRow): ConflictError {
  return new ConflictError(`The run is still ${status.replace("_", " ")}. Wait for it, or cancel it.`);
}

function conflictError(conflicts: RunUndo["not_restored"]): ConflictError {
  const lines = conflicts.slice(0, MAX_CONFLICTS_NAMED).map(({ path, reason }) => `  ${path}: ${reason}.`);
  if (conflicts.length > lines.length) lines.push(`  And ${conflicts.length - lines.length} more.`);

  const hint = "To overwrite what has changed, undo with force. A file that a program has locked must be closed first.";
  return new ConflictError(["Nothing was undone, because of these files:", ...lines, hint].join("\n"));
}
