import type { ShellLocation } from "../paths.ts";
import type { SimpleCommand } from "../step.ts";

/** The kinds of risk that a label in Hermes' `command_allowlist` can waive. */
export type Category =
  | "recursive-delete"
  | "find-delete"
  | "bulk-delete"
  | "open-permissions"
  | "recursive-owner"
  | "format"
  | "device-write"
  | "sql-drop"
  | "sql-delete"
  | "sql-truncate"
  | "system-file"
  | "startup-file"
  | "stop-service"
  | "stop-container"
  | "kill-by-name"
  | "run-download"
  | "git-reset"
  | "git-force-push"
  | "git-clean"
  | "git-delete-branch";

/** A reason to ask before a part of a command runs. */
export interface Risk {
  /** Completes a sentence that starts with the part, as in "deletes a folder and all that is in it". */
  does: string;
  category?: Category;
  catastrophic?: boolean;
  /** The risk counts only if an allow rule covers a command, whose name could then resolve to another program. */
  onlyWithAllowRule?: boolean;
  /** What the part cannot do without, in the OS sandbox: a folder to write in, or to run outside it altogether. */
  needs?: "all" | { folder: string };
}

/** Lists the risks of one command. Falsy items are ignored, so that a check can be a list of `condition && risk`. */
export type Check = (command: SimpleCommand, location: ShellLocation) => (Risk | false | undefined)[];

/** Checks by program name, with spaces between names that share one. `*` stands for every program. */
export type Checks = Record<string, Check>;
