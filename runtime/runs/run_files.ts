import type { Dispatcher } from "../dispatch.ts";
import type { Progress } from "../journal/entry.ts";
import type { Journal } from "../journal/journal.ts";
import type { RunLog } from "../journal/run_log.ts";
import { messageOf, type ToolError } from "../lib/errors.ts";
import { parseJson } from "../lib/json.ts";
import { keepSpelling } from "../lib/json_spelling.ts";
import { FILE_ACCESS, type FileAccess, type FileGrant } from "../policy/file_access.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import type { Scope } from "../tool/scope.ts";
import type { Tool } from "../tool/tool.ts";
import type { Deadline } from "./deadline.ts";
import {
  type AttemptFiles,
  type FileError,
  type FileService,
  type FilesSummary,
  MAX_FILE_ERRORS,
} from "./file_service.ts";
import type { Replay } from "./replay.ts";
import type { RunResult } from "./script.ts";
import type { HeldRun } from "./waits/held_run.ts";

const MAX_PATHS_NAMED = 10;

export interface FileDeps {
  files: FileService;
  journal: Journal;
  dispatcher: Dispatcher;
}

interface RunFilesOptions {
  id: string;
  script: { language: string; atomic?: boolean };
  machine: MachineInfo;
  live?: LiveRun;
  replay?: Replay;
  deadline: Deadline;
  /** Aborts when the run is being stopped. */
  signal: AbortSignal;
  stop(error: ToolError): void;
}

/** Connects the files of one attempt to the policy and the journal, and rolls back an atomic run. */
export class RunFiles {
  readonly attempt: AttemptFiles;
  readonly progress: Pick<Progress, "hasFiles" | "checkpoint" | "fileErrors">;
  /** Whether an atomic run's changes have been kept or rolled back, so that no later process need do so. */
  isSettled = false;

  readonly #deps: FileDeps;
  readonly #options: RunFilesOptions;

  constructor(deps: FileDeps, options: RunFilesOptions) {
    const { id, script, machine, live, replay, signal, stop } = this.#options = options;
    const { hasFiles, checkpoint, fileErrors } = replay?.recording.progress ?? {};

    this.#deps = deps;
    this.progress = { hasFiles, checkpoint, fileErrors };
    this.attempt = deps.files.open({
      id,
      folder: deps.journal.folderOf(id),
      machine,
      isAtomic: script.atomic === true,
      scope: live?.scope,
      retry: live?.retry === true,
      hasFolder: hasFiles === true,
      signal,
      stop,
      onFolder: () => this.#noteFolder(),
      judge: (call, access) => this.#judge(call, access),
    });
  }

  /**
   * Call before a call that may change files without saying which. The snapshot does not count against the time limit.
   */
  async beforeCommand(): Promise<void> {
    using _pause = this.#options.script.atomic ? this.#options.deadline.pause() : undefined;
    await this.attempt.beforeCommand();
  }

  /** Call before the script learns of an unknown outcome, so that its later changes to files can be undone. */
  async checkpoint(): Promise<void> {
    this.progress.checkpoint = await this.attempt.checkpoint();
    await this.#options.live?.log.commit();
  }

  /** Restores the files to that checkpoint, if this attempt is a retake. */
  async rewind(): Promise<void> {
    const { checkpoint } = this.progress;
    if (this.#options.replay?.recording.isRetake && checkpoint !== undefined) await this.attempt.rewind(checkpoint);
  }

  /** What the run has changed so far, as far as its record says. */
  changesSoFar(): RunResult["files_changed"] {
    const { files, journal } = this.#deps;
    return this.progress.hasFiles ? files.changesOf(journal.folderOf(this.#options.id)) : [];
  }

  /** Keeps or rolls back the changes, and adds them to the result. The run's commands must have ended. */
  async finish(result: RunResult): Promise<RunResult> {
    const rollsBack = this.#options.script.atomic === true && result.status !== "success";

    try {
      const summary = await this.attempt.finish(rollsBack ? "roll back" : "keep");
      const note = rollsBack && this.progress.hasFiles && this.#options.live ? `\n${describeRollback(summary)}` : "";

      this.isSettled = true;
      if (summary.errors?.length) this.#addErrors(summary.errors);
      const error = result.error && result.error + note;
      return keepSpelling(result, { ...result, files_changed: summary.changes, error });
    } catch (error) {
      const what = rollsBack
        ? "The run could not be rolled back yet"
        : "The files that the run changed could not be listed";

      this.isSettled = !rollsBack;
      return keepSpelling(result, { ...result, stderr: `${result.stderr}[${what}. ${messageOf(error)}]\n` });
    }
  }

  #addErrors(errors: FileError[]): void {
    const earlier = this.progress.fileErrors?.filter(({ path }) => !errors.some((error) => error.path === path));
    this.progress.fileErrors = [...earlier ?? [], ...errors].slice(-MAX_FILE_ERRORS);
  }

  async #noteFolder(): Promise<void> {
    const { id, script, live } = this.#options;
    if (!live || this.progress.hasFiles) return;

    this.progress.hasFiles = true;
    await live.log.commit();
    if (script.atomic) await this.#deps.journal.setNeedsRollback(id, true);
  }

  async #judge(id: number, access: FileAccess): Promise<FileGrant> {
    const { live, deadline, signal } = this.#options;
    const { log, scope, scriptMarker } = live!;

    const call = { id, tool: FILE_ACCESS, args: access, fromScript: true, scriptMarker, scope, log, signal };
    return parseJson(
      await this.#deps.dispatcher.dispatch({ ...call, onWait: () => deadline.pauseWhileBlocked() }),
    ) as FileGrant;
  }
}

export function describeRollback({ notRestored }: FilesSummary): string {
  if (notRestored.length === 0) return "The run was atomic, so its changes to files were undone.";

  const named = notRestored.slice(0, MAX_PATHS_NAMED).map(({ path, reason }) => `${path} (${reason})`);
  const more = notRestored.length > named.length ? `, and ${notRestored.length - named.length} more` : "";
  return `The run was atomic, so its changes to files were undone, except for: ${named.join(", ")}${more}.`;
}

/** What a run needs to make calls. Without it, the run is a replay and touches nothing. */
export interface LiveRun {
  log: RunLog;
  scope: Scope;
  /** Present if the run waits for its answers in the journal. */
  held?: HeldRun;
  callerTools?: ReadonlyMap<string, Tool>;
  /** Repeat an effect that may already have happened, rather than fail it with `outcome_unknown`. */
  retry?: boolean;
  /** A `[secret NAME]` in the script's own text. */
  scriptMarker?: string;
}
