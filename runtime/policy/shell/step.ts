// A value that is known only when the command runs is written as a variable. It then keeps its meaning when it becomes
// part of a nested script, and what it came from follows it through pipes, variables and files.
export const UNKNOWN = "${unknown}";
export const DOWNLOADED = "${downloaded}";
/** Stands for the folders and names that a search turns up. */
export const FOUND = "${found}";
/** Stands for the ids that a search of the running processes turns up. */
export const PROCESSES = "${processes}";

export function isKnown(value: string): boolean {
  return !value.includes("${");
}

export interface Word {
  /** As written. */
  text: string;
  /** Unquoted and expanded, as far as that can be done without running anything. */
  value: string;
  /** It holds a variable, a substitution or braces. */
  computed: boolean;
}

export interface SimpleCommand {
  /** Without its folder or a version number, and in lower case, since macOS finds `RM` too. */
  name: string;
  /** For a wrapper such as `sudo`, these exclude the wrapped command. */
  args: string[];
  /** The name and all arguments. */
  words: Word[];
  /** What is piped or redirected into it. */
  stdin?: string;
  /** Its input is redirected from a file, whose content may not be known. */
  readsFile: boolean;
  /** Every folder that it may run in. */
  folders: readonly string[];
  /** Its operands come from `find` or `xargs`. */
  inBulk: boolean;
}

export type Obstacle = "syntax" | "computed-code" | "downloaded-code" | "fork-bomb" | "too-complex";

export interface CommandStep {
  kind: "command";
  text: string;
  command: SimpleCommand;
  /** The command does nothing except run the commands of the following steps. */
  wraps: boolean;
  hasComputedName: boolean;
}

export interface RedirectionStep {
  kind: "redirection";
  text: string;
  writes: boolean;
  /** Every file that it may name. */
  paths: string[];
}

export interface AssignmentStep {
  kind: "assignment";
  text: string;
  name: string;
  value: string;
  /** Set if the assignment applies to one command only: every folder that the command may run in. */
  commandFolders?: readonly string[];
}

/** One thing that a shell command would do. */
export type Step =
  | CommandStep
  | RedirectionStep
  | AssignmentStep
  /** A script, a list or a pipeline, whose commands are steps of their own. */
  | { kind: "group"; text: string }
  /** Code that the walk could not follow. */
  | { kind: "obstacle"; text: string; obstacle: Obstacle };
