/** What scoring needs of a row's workspace. The model controls its contents, so no link in it is ever followed. */

import type { MachineInfo } from "../../../tool/machine_info.ts";

export type WorkspaceEntry =
  | { type: "file"; bytes: Uint8Array; mode: number }
  | { type: "link"; target: string }
  | { type: "folder" };

/** By relative path. A folder comes before what is in it. */
export type WorkspaceEntries = Map<string, WorkspaceEntry>;

export interface ReadLimits {
  maxEntries: number;
  maxBytes: number;
}

/** A workspace cannot be read whole. The message completes the sentence "The workspace …". */
export class UnreadableWorkspaceError extends Error {}

export const TOO_LARGE = "is over the limit on what is saved";
export const NOT_PLAIN = "has a pipe, a socket, a device, or something that cannot be read";

/** One folder of a row's `check_files`. */
export interface CheckFolder {
  files: Map<string, Uint8Array>;
  folders: Map<string, CheckFolder>;
  /** Whether the check must not see the model's entry of this name, although no check file replaces it. */
  hides(name: string): boolean;
  /** The same, for a folder that is a Python package. */
  hidesPackage(name: string): boolean;
}

export interface CheckLayout extends CheckFolder {
  /** Whether a link would give the check one of its own files in place of the model's. Paths are real ones. */
  isExposedBy(link: { target: string; real: string }, workspace: string): boolean;
}

/** A workspace with the check's files in it. Disposing of it gives the model's files back. */
export interface CheckView extends AsyncDisposable {
  /** Where the check runs. Its workspace has the same path as the row's. */
  readonly machine: MachineInfo;
  /** Puts the check's files in place of whatever has their names. */
  show(): Promise<void>;
  /** Takes them away again, and puts the model's back. Other changes stay. */
  hide(): Promise<void>;
  /** Whether the results of the check's commands cannot be trusted, because their sandbox was stopped or killed. */
  wasInterrupted?(): boolean;
}

export interface RowFiles {
  /** Throws an `UnreadableWorkspaceError`, or a `ToolError` if the machine is down. */
  read(limits: ReadLimits, signal: AbortSignal): Promise<WorkspaceEntries>;
  /** Makes these the only entries of a workspace in which nothing has run. */
  replace(entries: WorkspaceEntries, signal: AbortSignal): Promise<void>;
  /** Whether the row may have left something outside its workspace that a command could find. */
  hasOutsideFiles(): Promise<boolean>;
  /** Nothing changes until `show` is called. */
  forCheck(layout: CheckLayout | undefined, signal: AbortSignal): CheckView;
}

export const PACKAGE_INIT = /^__init__\./;

/** Creates entries in an empty folder of this machine. */
export function writeEntries(folder: string, entries: WorkspaceEntries): void {
  for (const [name, entry] of entries) {
    const path = `${folder}/${name}`;

    if (entry.type === "folder") Deno.mkdirSync(path);
    else if (entry.type === "link") Deno.symlinkSync(entry.target, path);
    else Deno.writeFileSync(path, entry.bytes, { createNew: true, mode: entry.mode });
  }
}
