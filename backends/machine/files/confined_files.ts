import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { ProcessDiedError, unlessThrown } from "../../../runtime/lib/errors.ts";
import type { ConfinedProgram, Confinement } from "../../../runtime/process/confinement.ts";
import { narrowToEffects, type Permissions, withGrantedPaths } from "../../../runtime/process/permissions.ts";
import type { PathAccess, ToolContext } from "../../../runtime/tool/tool.ts";
import type { Abortable, FileBackend, FilePart } from "./file_backend.ts";
import type { RunConnection } from "./host/run_connection.ts";
import type { ToolRequest } from "./process/protocol.ts";

const ENTRY = fileURLToPath(new URL("./process/main.ts", import.meta.url));

/** The file process's permissions: only the file access, out of all that the policy allows. */
export function filePermissions(allowed: Permissions): Permissions {
  return narrowToEffects(allowed, ["read", "write"]);
}

export function fileProgram(allowed: Permissions): ConfinedProgram {
  return {
    name: "the file tools",
    entry: ENTRY,
    permissions: filePermissions(allowed),
    loadsLibc: true,
    exitsWithHost: true,
  };
}

/**
 * The files of this machine, accessed through the `standing` file process, or one that also has `granted` for an
 * approved call. `connect` returns the run that the call belongs to, if any.
 */
export function confinedFiles(
  confinement: Confinement,
  standing: ConfinedProgram,
  { granted, realPaths }: Pick<ToolContext, "granted" | "realPaths">,
  connect: () => Promise<RunConnection> | undefined = () => undefined,
): FileBackend {
  function backend(run?: string): FileBackend {
    async function ask<Answer>(request: ToolRequest, { signal }: Abortable = {}): Promise<Answer> {
      const message = { ...request, run, checkedRealPath: realPaths?.get(request.path) };
      if (granted.length === 0) return await confinement.request(standing, message, signal) as Answer;

      const permissions = withGrantedPaths(standing.permissions, granted.flatMap(withFolder));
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
          if (error instanceof ProcessDiedError) await ask({ method: "removeStaleTempFiles", path }).catch(() => {});
          throw error;
        }
      },
    };
  }

  /** If the process that serves the run also makes the change, it records it too, which saves two round trips. */
  async function forChange(): Promise<FileBackend> {
    const connection = await connect();
    const isSameProcess = granted.length === 0 && connection?.process === await confinement.sharedProcess(standing);
    return isSameProcess ? backend(connection.key) : trackedFiles(backend(), connect);
  }

  return {
    ...backend(),
    write: async (...args) => await (await forChange()).write(...args),
    remove: async (...args) => await (await forChange()).remove(...args),
  };
}

/** An atomic write creates a temporary file beside its target, and may first have to create the folder. */
function withFolder(grant: PathAccess): PathAccess[] {
  if (grant.access === "read") return [grant];

  let folder = dirname(grant.path);
  while (!exists(folder) && !exists(dirname(folder))) folder = dirname(folder);

  const nearestExisting = exists(folder) ? folder : dirname(folder);
  return [grant, { path: folder, access: "write" }, { path: nearestExisting, access: "read" }];
}

function exists(path: string): boolean {
  return unlessThrown(() => Deno.statSync(path)) !== undefined;
}

/** Records a backend's changes for a run, when they are made outside the file process that serves the run. */
export function trackedFiles(files: FileBackend, connect: () => Promise<RunConnection> | undefined): FileBackend {
  async function change<Result>(realPath: () => Promise<string>, make: () => Promise<Result>): Promise<Result> {
    const connection = await connect();
    if (!connection) return await make();

    const paths = await connection.call("prepareToReplace", await realPath());
    try {
      return await make();
    } finally {
      await connection.call("recordResult", paths);
    }
  }

  return {
    ...files,
    write: (path, file, options) => change(() => files.realPath(path, options), () => files.write(path, file, options)),
    remove: (path, options) =>
      change(
        async () => join(await files.realPath(dirname(path), options), basename(path)),
        () => files.remove(path, options),
      ),
  };
}
