import { ToolError } from "../../../runtime/lib/errors.ts";
import type { FileBackend } from "../files/file_backend.ts";
import { fileError, requireRegularFile } from "../files/file_error.ts";
import type { RemoteConnection } from "./connection.ts";
import { listTree, readPart, realPaths, request, shell, SystemError, typeOf, writeWhole } from "./file_requests.ts";

/** The files of another machine, as its shell sees them. */
export function remoteFiles(link: RemoteConnection): FileBackend {
  return {
    realPath: (path, { signal } = {}) => attempt("read", path, async () => (await realPaths(link, [path], signal))[0]!),

    read: (path, { start = 0, maxBytes: length }, { signal } = {}) =>
      attempt("read", path, async () => {
        const { stat: { mode, size }, bytes } = await readPart(link, path, { start, length }, signal);
        requireRegularFile({ isFile: typeOf(mode) === "file", isDirectory: typeOf(mode) === "directory" }, path);

        // There may be more than `stat` said, as in a growing log or under /proc.
        return { bytes, size: bytes.length === 0 ? size : Math.max(size, start + bytes.length), mode: mode & 0o7777 };
      }),

    write: (path, file, { signal } = {}) => attempt("write", path, () => writeWhole(link, path, file, signal)),

    remove: (path, { signal } = {}) =>
      attempt("remove", path, async () => {
        const text = shell`if [[ -d ${path} && ! -L ${path} ]]; then rmdir -- ${path}; else unlink ${path}; fi`;
        await request(link, text, { signal });
      }),

    list: (path, limits, { signal } = {}) =>
      attempt("list", path, () =>
        listTree(link, path, limits, signal).catch(async (error) => {
          if (error.code !== "ENOTDIR") throw error;

          await request(link, shell`describe -L -- ${path}`, { signal });
          throw new ToolError("failed", `${path} is not a folder. Call read_file to read it.`);
        })),
  };
}

async function attempt<Result>(
  action: Parameters<typeof fileError>[1],
  path: string,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof SystemError)) throw error;

    const isDirectory = error.code === "EISDIR";
    if (isDirectory || error.code === "ENXIO") requireRegularFile({ isFile: false, isDirectory }, path);
    throw fileError(error, action, path);
  }
}
