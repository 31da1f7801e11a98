import { listOf, type Principal } from "./scope.ts";
import type { Backend } from "./site.ts";

/** What is stored of a principal, so that work can be done for it later, when it is not there to ask. */
export interface Mandate {
  owner: string;
  workspace: string;
  backend: Backend;
  toolsets: string[];
}

/** A principal with no tool that the mandate lacks, nor any that its owner has since lost; or none, if the owner is gone. */
export type PrincipalFor = (mandate: Mandate) => Principal | undefined;

export function mandateOf({ owner, workspace, site, selection }: Principal): Mandate {
  return { owner, workspace, backend: site.backend, toolsets: listOf(selection) };
}
