/** Each check gives a list of breaches, in words. */

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { STAMP } from "../../runtime/process/old_temporary_files.ts";
import { OPERATOR_FOLDER, privateFolder } from "../../runtime/process/private_folders.ts";
import { CLIENTS } from "./load.ts";
import { allProcesses, commandOf, folderOf } from "./process_tree.ts";

/** What a server at rest may keep: templates and spares, a session for each client, and one of each helper. */
const KEPT = {
  "python template": 1,
  "javascript template": 1,
  python: 2,
  javascript: 2 + CLIENTS,
  files: 1,
  spawner: 1,
  reaper: 1,
};

/** Those that clients keep alive for their next request. */
const MAX_CONNECTIONS = 8 * CLIENTS;
const MAX_GROWTH = 1.1;

export function surplusProcesses(descendants) {
  return Object.entries(Object.groupBy(descendants, ({ kind }) => kind))
    .filter(([kind, { length }]) => length > (KEPT[kind] ?? 0))
    .map(([kind, { length }]) => `${length} of kind ${kind} at rest.`);
}

/** An orphan has another parent, so it is known by having been seen, or by working in the site's folder. */
export function survivors(site, seen) {
  return allProcesses()
    .filter(({ pid, identity }) => seen.has(identity) || folderOf(pid).startsWith(site.root))
    .map(({ pid }) => `${pid} outlived the server: ${commandOf(pid).slice(0, 100) || "a zombie"}`);
}

export function surplusDescriptors(before, after) {
  const count = (targets, target) => targets.filter((each) => each === target).length;

  return [...new Set(after)]
    .filter((target) => count(after, target) > (target === "connection" ? MAX_CONNECTIONS : count(before, target)))
    .map((target) => `${target}: ${count(before, target)} before, ${count(after, target)} after.`);
}

/** Talaria's own temporary files, of this server and of any other process of this user. */
export function privateFiles() {
  return new Set(
    ["", OPERATOR_FOLDER].map((name) => privateFolder(name)).flatMap(pathsIn).filter((path) => !path.endsWith(STAMP)),
  );
}

const pathsIn = (folder) => readdirSync(folder).map((name) => join(folder, name));

export function temporaryFiles({ temporary, workspace }, privateBefore) {
  const drafts = readdirSync(workspace, { recursive: true }).filter((path) => path.includes(".talaria-"));
  return [...pathsIn(temporary), ...privateFiles().difference(privateBefore), ...drafts];
}

/** The resident size rises and falls with each collection, so peaks are compared. The first third is warm-up. */
export function peaksByThird(sizes) {
  const third = sizes.length / 3;
  return [0, 1, 2].map((at) => Math.round(Math.max(...sizes.slice(at * third, (at + 1) * third)) / 1e6));
}

export function growth(sizes) {
  const [, middle, last] = peaksByThird(sizes);
  return last > middle * MAX_GROWTH ? [`The peak rose from ${middle} MB to ${last} MB.`] : [];
}
