/** What the kernel needs from the file backend: to serve scripts' file operations, and to record what runs change. */

import type { Progress } from "../journal/entry.ts";
import type { ToolError } from "../lib/errors.ts";
import type { FileAccess, FileGrant } from "../policy/file_access.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import type { Scope } from "../tool/scope.ts";
import type { FileChange, RunDiff, RunUndo } from "./file_changes.ts";

/** A run, as far as its files are concerned. */
export interface FileRun {
  id: string;
  /** The run's folder in the journal. */
  folder: string;
  machine: MachineInfo;
  isAtomic: boolean;
}

/** One attempt at a run. */
export interface Attempt extends FileRun {
  /** Absent for a replay, which touches nothing. */
  scope?: Scope;
  /** Repeat an operation that may already have been made. */
  retry: boolean;
  /** Whether an earlier attempt has made the folder. */
  hasFolder: boolean;
  /** Aborts when the attempt is being stopped. */
  signal: AbortSignal;

  /** Awaited once the folder exists, and before any file is touched. */
  onFolder(): Promise<void>;
  /** Rejects with a `ToolError` if the policy refuses. `id` is the same in every attempt. */
  judge(id: number, access: FileAccess): Promise<FileGrant>;
  /** Stops the script. */
  stop(error: ToolError): void;
}

export type FileError = NonNullable<Progress["fileErrors"]>[number];

/** A run keeps only this many, the latest. */
export const MAX_FILE_ERRORS = 100;

export interface FilesSummary {
  changes: FileChange[];
  /** What a rollback had to leave as it was. */
  notRestored: RunUndo["not_restored"];
  /** The failures of this attempt's script. */
  errors?: FileError[];
}

/** A change that a native script makes itself. Its paths are real ones, but come from the script and are not trusted. */
export type NativeChange =
  /** The script is about to make, write or remove the path. An `update` opens it to read and write, as it is. */
  | { action: "write" | "update"; path: string }
  /** It is about to rename the path. Without `to`, the file is leaving the folders in which changes are recorded. */
  | { action: "rename"; path: string; to?: string }
  /** The path was found to be new, or to have been changed or removed. */
  | { action: "created" | "replaced"; path: string };

/** The files of one attempt. Nothing is started until a file is used. */
export interface AttemptFiles {
  /** Serves a sandbox's file operations, until `detach`. */
  attach(sandbox: { channel: string; pid: number; ended: Promise<unknown> }, temporaryFolder?: string): void;
  /** Closes the script's files and drops its locks, unless its interpreter is to `keep` them. Never rejects. */
  detach(keep: boolean): Promise<void>;
  /** Whether stopping the script now would lose something that a resume cannot bring back, such as a lock. */
  mustStay(): Promise<boolean>;
  /** Call before a call that may change files without saying which. */
  beforeCommand(): Promise<void>;
  /** Rejects with a `ToolError` if the change must not be made. */
  recordNative(change: NativeChange): Promise<void>;
  /** Marks a point that the files can be restored to. A later attempt passes the result to `rewind`. */
  checkpoint(): Promise<number>;
  rewind(checkpoint: number): Promise<void>;
  finish(then: "keep" | "roll back"): Promise<FilesSummary>;
}

export interface UndoOutcome extends Omit<RunUndo, "run_id"> {
  /** The files that prevented the undo. If there are any, nothing was changed. */
  conflicts: RunUndo["not_restored"];
}

/** The last four methods are for a run that has a folder, and that no process is working on. */
export interface FileService {
  open(attempt: Attempt): AttemptFiles;
  /** The path of a folder for a run's temporary files, which does not exist yet. */
  newTemporaryFolder(machine: MachineInfo): string | null;
  /** Reads only the record, because a killed run has nothing else. */
  changesOf(folder: string): FileChange[];
  diff(run: FileRun): Promise<Omit<RunDiff, "run_id">>;
  undo(run: FileRun, force: boolean): Promise<UndoOutcome>;
  /** Rolls back an atomic run whose host was killed. */
  recover(run: FileRun): Promise<FilesSummary>;
}
