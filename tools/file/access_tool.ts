import { dirname, relative } from "node:path";
import { z } from "zod";
import { ToolError, unlessThrown } from "../../runtime/lib/errors.ts";
import { isWithin } from "../../runtime/lib/paths.ts";
import { quote } from "../../runtime/lib/shell.ts";
import {
  type AccessedPath,
  FILE_ACCESS,
  FILE_ACTIONS,
  type FileAccess,
  type FileGrant,
} from "../../runtime/policy/file_access.ts";
import { isSavedOutput } from "../../runtime/tool/saved_output.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import type { Intent, InternalTool, PathAccess } from "../../runtime/tool/tool.ts";
import { displayPath } from "./paths.ts";

const path = z.string().startsWith("/");
const accessed = z.object({ path, real: path.optional(), follow: z.literal(false).optional() });

const fileAccess = accessed.extend({
  action: z.enum(FILE_ACTIONS),
  source: accessed.optional(),
  targets: z.array(path).optional(),
  contents: z.array(path).optional(),
});

const READING_TOOLS: Partial<Record<FileAccess["action"], string>> = { read: "read_file", list: "list_files" };

/** The paths that an import tries, relative to the script's folder. None is hidden, or leads out of the folder. */
const IMPORT_CANDIDATE = /^(?!\.)([^/]+|node_modules\/.*|.*\.(pyc?|[cm]?[jt]s|json))$/;

/**
 * Authorizes a script's first use of a path through `open()`, `os` or `sqlite3`. The policy treats it as the file tool
 * that could do the same. It returns only the decision, and the file process then does the work.
 */
export function fileAccessTool(): InternalTool<typeof fileAccess> {
  return {
    name: FILE_ACCESS,
    effects: ["read", "write"],
    input: fileAccess,
    usesMachine: true,

    authorizeAs(access, scope) {
      if (needsNoFileTool(access, scope)) return undefined;
      if (isMissingSibling(access, scope)) throw new ToolError("not_found", `${access.path} does not exist.`);

      const { action, path, source, targets } = access;
      const shown = showing(scope);
      const args = {
        path: shown(path),
        ...source && { from: shown(source.path) },
        ...targets && { links_to: targets.map(shown) },
        ...action.startsWith("remove") && { remove_folder: true },
      };
      return { tool: READING_TOOLS[action] ?? "write_file", args };
    },

    intent: (access, scope) => ({
      effects: READING_TOOLS[access.action] ? ["read"] : ["read", "write"],
      paths: accessesOf(access),
      implies: impliedBy(access, showing(scope)),
      command: access.action === "remove_tree" ? `rm -r -- ${quote(access.real ?? access.path)}` : undefined,
    }),

    run(access, { scope, granted, realPaths, isProvisional }): FileGrant {
      if (needsNoFileTool(access, scope)) return { isExtra: true };

      for (const { path, real = path } of [access, ...access.source ? [access.source] : []]) {
        if (realPaths?.get(path)?.toWellFormed() === real.toWellFormed()) continue;
        throw new ToolError("denied", `A link on the way to ${path} was moved while the policy judged it. Try again.`);
      }
      return { ...granted.length > 0 && { isExtra: true }, ...isProvisional && { isOnce: true } };
    },
  };
}

/** A script can read its own saved output even if it has no `read_file`. */
function needsNoFileTool({ action, path, real = path }: FileAccess, { enabled, principal }: Scope): boolean {
  return action === "read" && !enabled.tools.has("read_file") && isSavedOutput(real, principal);
}

/**
 * Imports look beside the script first. If that is outside the workspace, each try would prompt the user about a file
 * that is not there. Such a read fails at once instead, and is granted nothing.
 */
function isMissingSibling({ action, path, real }: FileAccess, { scriptPath, workspace }: Scope): boolean {
  if (!scriptPath || action !== "read" || real !== undefined || isWithin(path, workspace)) return false;
  return IMPORT_CANDIDATE.test(relative(dirname(scriptPath), path)) && !unlessThrown(() => Deno.lstatSync(path));
}

function showing({ machine }: Scope): (path: string) => string {
  return (path) => displayPath(path, machine.workspace);
}

function accessesOf(access: FileAccess): PathAccess[] {
  const { action, source, targets = [] } = access;
  const accessTo = ({ path, follow }: AccessedPath): PathAccess => ({
    path,
    access: READING_TOOLS[action] ? "read" : "write",
    follow: follow ?? true,
  });

  // A link exposes its target to any program that follows links without a policy check, such as an MCP server.
  const reached = targets.map((path): PathAccess => ({ path, access: "read" }));
  return [...reached, ...source ? [accessTo(source)] : [], accessTo(access)];
}

/** Moving or linking a file exposes it under another name. For a folder, that applies to everything in it. */
function impliedBy(access: FileAccess, shown: (path: string) => string): Intent["implies"] {
  const { action, path, source, targets = [], contents = [] } = access;
  const calls = (tool: string, ...paths: string[]) => paths.map((path) => ({ tool, args: { path: shown(path) } }));
  const withFolders = (made: ReturnType<typeof calls>) =>
    made.flatMap((call) => [call, { ...call, args: { path: `${call.args.path}/` } }]);

  if (action === "edit") return calls("read_file", path);
  if (action === "symlink") return [...calls("write_file", path), ...withFolders(calls("read_file", ...targets))];
  if (action.startsWith("remove")) {
    return [...withFolders(calls("write_file", path)), ...calls("write_file", ...contents)];
  }
  return source && withFolders([...calls("write_file", source.path, path), ...calls("read_file", source.path)]);
}
