/** Whom work belongs to, as the store has it. A paired account goes by its address, such as `telegram:42`. */

/** The library and the command line. */
export const LOCAL_OWNER = "local";

export const MAIN_TOKEN_OWNER = "the main token";

export function tokenOwner(name: string): string {
  return `token ${name}`;
}
