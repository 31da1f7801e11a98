/** The internal tool that the file process calls to have the policy judge a script's first use of each path. */
export const FILE_ACCESS = "file.access";

/** The ids of those calls start here, above any id that a script uses. */
export const FIRST_FILE_ACCESS_ID = 2 ** 31;

/**
 * `edit` reads and writes. `remove_own` is `remove_tree` for a folder that the run created, along with its contents.
 */
export const FILE_ACTIONS = [
  "read",
  "list",
  "write",
  "edit",
  "rename",
  "link",
  "symlink",
  "remove_tree",
  "remove_own",
] as const;

export interface AccessedPath {
  /** Absolute. */
  path: string;
  /** The path with its links followed, if that differs. */
  real?: string;
  /** `false` if the operation acts on a link itself. */
  follow?: false;
}

export interface FileAccess extends AccessedPath {
  action: typeof FILE_ACTIONS[number];
  /** What is moved, or linked to. */
  source?: AccessedPath;
  /** Paths that links will lead to afterwards. */
  targets?: string[];
  /** The contents of a folder that is to be removed. Listed only if rules could apply to them. */
  contents?: string[];
}

export interface FileGrant {
  /** Whether it goes beyond the file process's Deno permissions. */
  isExtra?: true;
  /** Whether it holds for this operation alone. */
  isOnce?: true;
}
