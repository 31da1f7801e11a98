import { Options } from "./options.ts";

export interface GitCall {
  subcommand: string;
  args: string[];
  /** The `key=value` pairs of `-c`. */
  settings: string[];
  /** The values of `-C` and `--work-tree`. */
  folders: string[];
}

const GLOBAL_OPTIONS = { valued: "-C -c --git-dir --work-tree --namespace --config-env", ordered: true };

/** Looks past the options that come before git's subcommand. */
export function gitCall(gitArgs: readonly string[]): GitCall {
  const options = new Options(gitArgs, GLOBAL_OPTIONS);
  const [subcommand = "", ...args] = options.operands;
  return { subcommand, args, settings: options.values("-c --config-env"), folders: options.values("-C --work-tree") };
}
