import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { sha256 } from "../../../runtime/lib/hash.ts";
import type { RemoteBackend } from "../backend_names.ts";
import type { ProviderSections } from "../config.ts";
import type { FileBackend } from "../files/file_backend.ts";
import { fileError } from "../files/file_error.ts";
import type { Posix } from "../files/posix/posix.ts";
import { RemoteConnection } from "./connection.ts";
import { realPaths, request, shell } from "./file_requests.ts";
import { remotePosix } from "./posix/mod.ts";
import { remoteFiles } from "./remote_files.ts";
import { remoteSearch } from "./remote_search.ts";
import type { RemoteDeps, RemoteTransport } from "./transport.ts";

type Open<Name extends RemoteBackend> = (deps: RemoteDeps<ProviderSections[Name]>) => Promise<RemoteTransport>;

const PROVIDERS: { [Name in RemoteBackend]: () => Promise<Open<Name>> } = {
  docker: async () => (await import("../docker/mod.ts")).openDocker,
  ssh: async () => (await import("../ssh/mod.ts")).openSsh,
  singularity: async () => (await import("../singularity/mod.ts")).openSingularity,
  daytona: async () => (await import("../daytona/mod.ts")).openDaytona,
  modal: async () => (await import("../modal/mod.ts")).openModal,
};

/** A machine that has been reached. */
export interface Connection extends AsyncDisposable {
  link: RemoteConnection;
  workspace: string;
  home: string;
  files: FileBackend;
  /** Shared by all runs on this link, and closed with it. Each run must close its own descriptors. */
  posix: Posix;
  search: typeof remoteSearch;
  realPaths(paths: readonly string[], signal: AbortSignal): Promise<string[]>;
  exists(path: string, signal: AbortSignal): Promise<boolean>;
  /** The same machine, with a new workspace that is removed when the result is disposed of. */
  inTemporaryFolder(signal: AbortSignal): Promise<Connection>;
}

/** `identity` is any text that tells this workspace from others. */
export async function connect<Name extends RemoteBackend>(
  name: Name,
  deps: RemoteDeps<ProviderSections[Name]>,
): Promise<Connection> {
  try {
    const open = await PROVIDERS[name]();
    const remote = await open({ ...deps, identity: sha256(deps.identity).slice(0, 12) });

    await using opening = new AsyncDisposableStack();
    const link = opening.use(new RemoteConnection(remote, deps.passed));
    const posix = opening.use(remotePosix(link));
    const place = await link.enter(remote.folder, deps.signal);

    const opened = opening.move();
    return connectionOf(link, posix, place, () => opened.disposeAsync());
  } catch (cause) {
    if (cause instanceof ToolError && cause.code === "unavailable") throw cause;
    throw new ToolError("unavailable", `The ${name} backend could not start: ${messageOf(cause)}`, { cause });
  }
}

function connectionOf(
  link: RemoteConnection,
  posix: Posix,
  place: Pick<Connection, "workspace" | "home">,
  close: () => Promise<void>,
): Connection {
  return {
    link,
    posix,
    ...place,
    files: remoteFiles(link),
    search: remoteSearch,

    realPaths: (paths, signal) =>
      realPaths(link, paths, signal).catch((error) => Promise.reject(fileError(error, "read", paths[0] ?? ""))),

    exists: async (path, signal) => (await link.run(shell`[[ -e ${path} || -L ${path} ]]`, { signal })).status !== 1,

    async inTemporaryFolder(signal) {
      const made = await request(link, 'mktemp -d "${TMPDIR:-/tmp}/talaria-row-XXXXXX"', { signal });
      const row = await link.enter(made.toString().trim(), signal);

      const remove = shell`chmod -R u+rwx -- ${row.workspace}; rm -rf -- ${row.workspace}`;
      return connectionOf(link, posix, row, async () => void await link.run(remove, { isSlow: true }).catch(() => {}));
    },

    [Symbol.asyncDispose]: close,
  };
}
