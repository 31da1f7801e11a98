/** The service through which the file process has the policy judge a script's first use of each path. */
export const FILE_ACCESS = "file.access";

/** The ids of those calls start here, above any that a script gives out. */
export const FIRST_FILE_ACCESS_ID = 2 ** 31;

/** `edit` is to read and to write. `remove_own` is `remove_tree` for a folder that the run made, with all that is in it. */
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
  /** Where the file process found that it leads, if that is elsewhere. */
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
  /** All that a folder that is to be removed holds, if there are rules that could be about it. */
  contents?: string[];
}

export interface FileGrant {
  /** Whether it goes beyond the file process's Deno permissions. */
  isExtra?: true;
  /** Whether it holds for this operation alone. */
  isOnce?: true;
}
