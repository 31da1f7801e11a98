import type { TerminalBackend } from "../../../backends/machine/shell/terminal_backend.ts";
import type { Scope } from "../../../runtime/tool/scope.ts";
import type { ProcessFolder } from "./process_folder.ts";
import { randomId } from "./random_id.ts";
import { ProcessWatchdog } from "./tether.ts";

const SHARED = "shared";

const ownGroups = new WeakMap<Scope, string>();
const runtimeTethers = new WeakMap<AsyncDisposableStack, WeakMap<TerminalBackend, Map<string, ProcessWatchdog>>>();

/** The group that a scope's new processes join. Names are unique within a group. */
export function groupOf(scope: Scope): string {
  if (scope.principal.keepsProcesses !== undefined) return SHARED;
  return ownGroups.getOrInsertComputed(scope, () => randomId("own"));
}

/** The groups that a scope can see, in the order in which a name is looked for. */
export function groupsSeenBy(scope: Scope): string {
  return [...new Set([groupOf(scope), SHARED])].join(" ");
}

/** What ends a scope's new processes, if anything does. */
export function tetherOf(
  scope: Scope,
  folder: ProcessFolder,
  closing: AsyncDisposableStack,
): ProcessWatchdog | undefined {
  const { keepsProcesses } = scope.principal;

  if (keepsProcesses === "always") return undefined;
  if (keepsProcesses === undefined) {
    scope.hasProcesses = true;
    return ProcessWatchdog.of(scope, folder, groupOf(scope));
  }

  return runtimeTethers
    .getOrInsertComputed(closing, () => new WeakMap())
    .getOrInsertComputed(folder.terminal, () => new Map())
    .getOrInsertComputed(folder.key, () => closing.use(new ProcessWatchdog(folder, SHARED)));
}
