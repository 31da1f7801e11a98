/** Owners and principals as the store holds them. A paired account's name is its address, such as `telegram:42`. */

import { listOf, type Principal } from "./scope.ts";

/** The library and the command line. */
export const LOCAL_OWNER = "local";

export const MAIN_TOKEN_OWNER = "the main token";

/** Whether the owner is a token of `server.tokens`. */
export function isFurtherToken(owner: string): boolean {
  return owner.startsWith(tokenOwner(""));
}

export function tokenOwner(name: string): string {
  return `token ${name}`;
}

/** Enough of a principal to do work for it later, such as a scheduled job. */
export interface StoredPrincipal {
  owner: string;
  workspace: string;
  backend: string;
  toolsets: string[];
}

/**
 * Restores a principal, with only the tools that it had then and still has. Returns `undefined` if the owner is gone.
 */
export type PrincipalFor = (mandate: StoredPrincipal) => Principal | undefined;

export function toStoredPrincipal({ owner, workspace, machine, enabled }: Principal): StoredPrincipal {
  return { owner, workspace, backend: machine.backend, toolsets: listOf(enabled) };
}
