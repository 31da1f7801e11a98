import type { Place } from "../paths.ts";
import type { SimpleCommand } from "../step.ts";

/** The kinds of concern that a label in Hermes' `command_allowlist` can waive. */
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
  /** It matters only where an allow rule covers a command, whose name could then mean another program. */
  onlyBesideRule?: boolean;
}

/** Looks at one command. What is falsy in the list does not apply, so that a check reads as a list of conditions. */
export type Check = (command: SimpleCommand, place: Place) => (Risk | false | undefined)[];

/** Checks by program name, with spaces between names that share one. `*` stands for every program. */
export type Checks = Record<string, Check>;
