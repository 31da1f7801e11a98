/** What Linux says of the memory of processes, in MB. */

import { descendantsOf } from "../support/processes.ts";

function megabytes(pid, file, field) {
  const [, kilobytes] = new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(Deno.readTextFileSync(`/proc/${pid}/${file}`));
  return kilobytes * 1024 / 1e6;
}

export const residentSize = (pid) => megabytes(pid, "status", "VmRSS");

/** A process and its descendants, with their page tables. A page that several of them share counts once. */
export async function treeSize(root) {
  const sizeOf = (pid) => {
    try {
      return megabytes(pid, "smaps_rollup", "Pss") + megabytes(pid, "status", "VmPTE");
    } catch {
      return 0;
    }
  };
  return (await descendantsOf(root)).reduce((sum, { pid }) => sum + sizeOf(pid), sizeOf(root));
}
