/** Whom work belongs to, as the store has it. A paired account goes by its address, such as `telegram:42`. */

import { listOf, type Principal } from "./scope.ts";

/** The library and the command line. */
export const LOCAL_OWNER = "local";

export const MAIN_TOKEN_OWNER = "the main token";

export function tokenOwner(name: string): string {
  return `token ${name}`;
}

/** What is stored of a principal, so that work can be done for it later, when it is not there to ask. */
export interface StoredPrincipal {
  owner: string;
  workspace: string;
  backend: string;
  toolsets: string[];
}

/** A principal with no tool that the mandate lacks, nor any that its owner has since lost; or none, if the owner is gone. */
export type PrincipalFor = (mandate: StoredPrincipal) => Principal | undefined;

export function toStoredPrincipal({ owner, workspace, machine, enabled }: Principal): StoredPrincipal {
  return { owner, workspace, backend: machine.backend, toolsets: listOf(enabled) };
}
