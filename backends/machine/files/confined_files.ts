import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { ProcessDiedError } from "../../../runtime/lib/errors.ts";
import type { ConfinedProgram, Confinement } from "../../../runtime/process/confinement.ts";
import { narrowed, type Permissions, widened } from "../../../runtime/process/permissions.ts";
import type { PathAccess, ToolContext } from "../../../runtime/tool/tool.ts";
import type { Abortable, FileBackend, FilePart } from "./file_backend.ts";
import type { RunConnection } from "./run_connection.ts";
import type { RunCall, RunSpec } from "./run_protocol.ts";
import { trackedFiles } from "./tracked_files.ts";

const ENTRY = fileURLToPath(new URL("./confined_files_main.ts", import.meta.url));

/** What the file tools ask. Bytes travel as base64. */
export type ToolRequest =
  & (
    | { method: "realPath" | "remove" | "discardDrafts" }
    | { method: "read"; range: Parameters<FileBackend["read"]>[1] }
    | { method: "write"; bytes: string; mode?: number }
    | { method: "list"; limits: Parameters<FileBackend["list"]>[1] }
  )
  & {
    path: string;
    /** Where the policy found that the path leads. */
    judged?: string;
    /** The run for which the change is to be recorded. */
    run?: string;
  };

export type FileRequest =
  | ToolRequest
  /** Lasts until the run's `end`. */
  | { method: "begin"; run: string; spec: RunSpec }
  | { method: "run"; run: string; call: RunCall }
  /** Closes the files of a kept interpreter. */
  | { method: "drop"; channel: string };

/** What the file process holds, out of all that the policy allows. */
export function filePermissions(allowed: Permissions): Permissions {
  return narrowed(allowed, ["read", "write"]);
}

export function fileProgram(allowed: Permissions): ConfinedProgram {
  return {
    name: "the file tools",
    entry: ENTRY,
    permissions: filePermissions(allowed),
    loadsLibc: true,
    endsItself: true,
  };
}

/**
 * The files of this machine, through a process that Deno holds to `allowed`, and to `granted` for an approved call.
 * `connect` gives the run that the call is part of, if it is part of one.
 */
export function confinedFiles(
  confinement: Confinement,
  allowed: Permissions,
  { granted, realPaths }: Pick<ToolContext, "granted" | "realPaths">,
  connect: () => Promise<RunConnection> | undefined = () => undefined,
): FileBackend {
  const standing = fileProgram(allowed);

  function backend(run?: string): FileBackend {
    async function ask<Answer>(request: ToolRequest, { signal }: Abortable = {}): Promise<Answer> {
      const message = { ...request, run, judged: realPaths?.get(request.path) };
      if (granted.length === 0) return await confinement.request(standing, message, signal) as Answer;

      const permissions = widened(standing.permissions, granted.flatMap(withFolder));
      return await confinement.requestOnce({ ...standing, permissions }, message, signal) as Answer;
    }

    return {
      realPath: (path, options) => ask({ method: "realPath", path }, options),
      remove: (path, options) => ask({ method: "remove", path }, options),
      list: (path, limits, options) => ask({ method: "list", path, limits }, options),

      async read(path, range, options) {
        const part = await ask<Omit<FilePart, "bytes"> & { bytes: string }>({ method: "read", path, range }, options);
        return { ...part, bytes: Uint8Array.fromBase64(part.bytes) };
      },

      async write(path, { bytes, mode }, options) {
        try {
          return await ask({ method: "write", path, bytes: bytes.toBase64(), mode }, options);
        } catch (error) {
          if (error instanceof ProcessDiedError) await ask({ method: "discardDrafts", path }).catch(() => {});
          throw error;
        }
      },
    };
  }

  /** The process that has the run records a change as it makes it, which saves two round trips. */
  async function forChange(): Promise<FileBackend> {
    const connection = await connect();
    const isSameProcess = granted.length === 0 && connection?.process === await confinement.standing(standing);
    return isSameProcess ? backend(connection.key) : trackedFiles(backend(), connect);
  }

  return {
    ...backend(),
    write: async (...args) => await (await forChange()).write(...args),
    remove: async (...args) => await (await forChange()).remove(...args),
  };
}

/** An atomic write puts a draft beside its target, in a folder that it may first have to make. */
function withFolder(grant: PathAccess): PathAccess[] {
  if (grant.access === "read") return [grant];

  let folder = dirname(grant.path);
  while (!exists(folder) && !exists(dirname(folder))) folder = dirname(folder);

  const nearestExisting = exists(folder) ? folder : dirname(folder);
  return [grant, { path: folder, access: "write" }, { path: nearestExisting, access: "read" }];
}

function exists(path: string): boolean {
  try {
    return Deno.statSync(path) !== undefined;
  } catch {
    return false;
  }
}
