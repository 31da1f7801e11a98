import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { ProcessDiedError } from "../../runtime/confined/confined_process.ts";
import type { ConfinedProgram, Confinement } from "../../runtime/confined/confinement.ts";
import { narrowed, type Permissions, widened } from "../../runtime/policy/permissions.ts";
import type { FileOperation } from "../../runtime/sandbox/file_operations.ts";
import type { PathAccess } from "../../runtime/tool.ts";
import type { Abortable, FileBackend, FilePart } from "./file_backend.ts";

const ENTRY = fileURLToPath(new URL("./confined_files_main.ts", import.meta.url));

/** Bytes travel as base64. */
export type FileRequest =
  | { method: "realPath" | "remove"; path: string }
  | { method: "read"; path: string; range: Parameters<FileBackend["read"]>[1] }
  | { method: "write"; path: string; bytes: string; mode?: number }
  | { method: "discardDrafts"; path: string; pid: number }
  | { method: "operate"; operation: FileOperation }
  | { method: "list"; path: string; limits: Parameters<FileBackend["list"]>[1] };

/** What the file tools' process holds, out of all that the policy allows. */
export function filePermissions(allowed: Permissions): Permissions {
  return narrowed(allowed, ["read", "write"]);
}

/** The files of this machine, through a process that Deno holds to `allowed`, and to `granted` for an approved call. */
export function confinedFiles(
  confinement: Confinement,
  allowed: Permissions,
  granted: readonly PathAccess[],
): FileBackend {
  async function ask<Answer>(request: FileRequest, { signal }: Abortable = {}): Promise<Answer> {
    const program = (permissions: Permissions): ConfinedProgram => ({
      name: "the file tools",
      entry: ENTRY,
      permissions,
    });
    const standing = filePermissions(allowed);

    const answer = granted.length === 0
      ? confinement.request(program(standing), request, signal)
      : confinement.requestOnce(program(widened(standing, granted.flatMap(withFolder))), request, signal);
    return await answer as Answer;
  }

  async function askToWrite<Answer>(path: string, request: FileRequest, options?: Abortable): Promise<Answer> {
    try {
      return await ask(request, options);
    } catch (error) {
      if (error instanceof ProcessDiedError) {
        await ask({ method: "discardDrafts", path, pid: error.pid }).catch(() => {});
      }
      throw error;
    }
  }

  return {
    realPath: (path, options) => ask({ method: "realPath", path }, options),
    remove: (path, options) => ask({ method: "remove", path }, options),
    list: (path, limits, options) => ask({ method: "list", path, limits }, options),
    write: (path, { bytes, mode }, options) =>
      askToWrite(path, { method: "write", path, bytes: bytes.toBase64(), mode }, options),

    operate(operation, options) {
      const request = { method: "operate", operation } as const;
      return operation.op === "write" ? askToWrite(operation.path, request, options) : ask(request, options);
    },

    async read(path, range, options) {
      const part = await ask<Omit<FilePart, "bytes"> & { bytes: string }>({ method: "read", path, range }, options);
      return { ...part, bytes: Uint8Array.fromBase64(part.bytes) };
    },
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
