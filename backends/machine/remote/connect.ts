import { fetchExtra } from "../../../runtime/extras/mod.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { sha256 } from "../../../runtime/lib/hash.ts";
import type { RemoteBackend } from "../backend_names.ts";
import type { ProviderSections } from "../config.ts";
import type { FileBackend } from "../files/file_backend.ts";
import { fileError } from "../files/file_error.ts";
import type { Posix } from "../files/posix/posix.ts";
import { RemoteConnection } from "./connection.ts";
import { remotePosix } from "./posix/mod.ts";
import { realPaths, remoteFiles, request, shell } from "./remote_files.ts";
import { remoteSearch } from "./search/mod.ts";
import type { RemoteDeps, RemoteTransport } from "./transport.ts";

type Open<Name extends RemoteBackend> = (deps: RemoteDeps<ProviderSections[Name]>) => Promise<RemoteTransport>;

const PROVIDERS: { [Name in RemoteBackend]: () => Promise<Open<Name>> } = {
  docker: async () => (await import("../docker/mod.ts")).openDocker,
  ssh: async () => (await import("../ssh/mod.ts")).openSsh,
  singularity: async () => (await import("../singularity/mod.ts")).openSingularity,
  daytona: async () => (await import("../daytona/mod.ts")).openDaytona,
  modal: async () => (await import("../modal/mod.ts")).openModal,
};

/** A remote machine that has been connected to. */
export interface ConnectedMachine extends AsyncDisposable {
  connection: RemoteConnection;
  workspace: string;
  home: string;
  files: FileBackend;
  /** Shared by all runs on this connection, and closed with it. Each run must close its own descriptors. */
  posix: Posix;
  search: typeof remoteSearch;
  realPaths(paths: readonly string[], signal: AbortSignal): Promise<string[]>;
  exists(path: string, signal: AbortSignal): Promise<boolean>;
  /** The same machine, with a new workspace that is removed when the result is disposed of. */
  inTemporaryFolder(signal: AbortSignal): Promise<ConnectedMachine>;
}

/** Opens the named provider. `deps.identity` can be any text that is unique to the workspace: it is hashed here. */
export async function connect<Name extends RemoteBackend>(
  name: Name,
  deps: RemoteDeps<ProviderSections[Name]>,
): Promise<ConnectedMachine> {
  try {
    const backend: RemoteBackend = name;
    if (backend !== "singularity") await fetchExtra(backend, deps.notify, deps.signal);

    const open = await PROVIDERS[name]();
    const transport = await open({ ...deps, identity: sha256(deps.identity).slice(0, 12) });

    await using opening = new AsyncDisposableStack();
    const connection = opening.use(new RemoteConnection(transport, deps.passed));
    const posix = opening.use(remotePosix(connection));
    const place = await connection.enter(transport.folder, deps.signal);

    const opened = opening.move();
    return connectedMachine(connection, posix, place, () => opened.disposeAsync());
  } catch (cause) {
    if (cause instanceof ToolError && cause.code === "unavailable") throw cause;
    throw new ToolError("unavailable", `The ${name} backend could not start: ${messageOf(cause)}`, { cause });
  }
}

function connectedMachine(
  connection: RemoteConnection,
  posix: Posix,
  place: Pick<ConnectedMachine, "workspace" | "home">,
  close: () => Promise<void>,
): ConnectedMachine {
  return {
    connection,
    posix,
    ...place,
    files: remoteFiles(connection),
    search: remoteSearch,

    realPaths: (paths, signal) =>
      realPaths(connection, paths, signal).catch((error) => Promise.reject(fileError(error, "read", paths[0] ?? ""))),

    exists: async (path, signal) =>
      (await connection.run(shell`[[ -e ${path} || -L ${path} ]]`, { signal })).status !== 1,

    async inTemporaryFolder(signal) {
      const made = await request(connection, 'mktemp -d "${TMPDIR:-/tmp}/talaria-row-XXXXXX"', { signal });
      const row = await connection.enter(made.toString().trim(), signal);

      const remove = shell`chmod -R u+rwx -- ${row.workspace}; rm -rf -- ${row.workspace}`;
      return connectedMachine(
        connection,
        posix,
        row,
        async () => void await connection.run(remove, { isSlow: true }).catch(() => {}),
      );
    },

    [Symbol.asyncDispose]: close,
  };
}
