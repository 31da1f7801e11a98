import { basename, dirname, join } from "node:path";
import type { FileBackend } from "./file_backend.ts";
import type { RunConnection } from "./run_connection.ts";

/** A backend whose changes are recorded for a run, though a process other than the run's own makes them. */
export function trackedFiles(files: FileBackend, connect: () => Promise<RunConnection> | undefined): FileBackend {
  async function change<Result>(realPath: () => Promise<string>, make: () => Promise<Result>): Promise<Result> {
    const connection = await connect();
    if (!connection) return await make();

    const paths = await connection.call("prepareToReplace", await realPath());
    try {
      return await make();
    } finally {
      await connection.call("settle", paths);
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
