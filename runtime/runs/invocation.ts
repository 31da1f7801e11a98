import type { Scope } from "../tool/scope.ts";

/** The key under which the command line passes an `Invocation` in the options of `execute`. It is not public. */
export const INVOCATION = Symbol();

/** What a script that is run from a shell has, besides its text. */
export interface Invocation {
  /** The real path of its file. */
  path?: string;
  readStdin?: Scope["readStdin"];
}

export function invocationIn(options: object): Invocation | undefined {
  return Reflect.get(options, INVOCATION);
}
