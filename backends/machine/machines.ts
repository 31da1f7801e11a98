import type { MachineProvider, RowMachine } from "../../runtime/apps/batch/row_workspaces.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Policy } from "../../runtime/policy/policy.ts";
import type { Confinement } from "../../runtime/process/confinement.ts";
import type { Reaper } from "../../runtime/process/reaper.ts";
import type { Principal } from "../../runtime/tool/scope.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import { backendNamed, type RemoteBackend } from "./backend_names.ts";
import type { TerminalConfig } from "./config.ts";
import { confinedFiles } from "./files/confined_files.ts";
import type { FileBackend } from "./files/file_backend.ts";
import type { ProcessFileService } from "./files/host/file_service.ts";
import type { FileSearch } from "./files/search/file_search.ts";
import { ripgrepSearch } from "./files/search/ripgrep_search.ts";
import { localTerminal } from "./local/local_terminal.ts";
import { Machine } from "./machine.ts";
import { addressOf, bindsOf } from "./remote/describe_machine.ts";
import { RemoteMachine, type RemoteMachineOptions } from "./remote/remote_machine.ts";
import type { RemoteDeps } from "./remote/transport.ts";
import type { TerminalBackend } from "./shell/terminal_backend.ts";

interface Deps {
  config: TerminalConfig;
  env: Environment;
  home: string;
  userHome: string;
  policy: Policy;
  fileService: ProcessFileService;
  kernel: { confinement: Confinement; reaper: Reaper };
  notify: Notify;
}

/** The machines of one runtime. Each owner and workspace has its own on a remote backend. */
export class Machines implements MachineProvider, AsyncDisposable {
  readonly #deps: Deps;
  readonly #terminal: TerminalBackend & AsyncDisposable;
  readonly #remotes = new Map<string, RemoteMachine>();

  constructor(deps: Deps) {
    const { kernel: { reaper }, env, config } = this.#deps = deps;
    this.#terminal = localTerminal({ reaper, env, passthrough: config.env_passthrough });
  }

  machineFor(owner: string, workspace: string, name: string = this.#deps.config.backend): Machine {
    const backend = backendNamed(name);
    if (backend === "local") return new LocalMachine(workspace, this.#terminal, this.#deps);

    const identity = JSON.stringify([this.#deps.home, owner, workspace]);
    return this.#remotes.getOrInsertComputed(backend + identity, () => this.#remote(backend, workspace, identity));
  }

  async rowMachine(
    { machine }: Principal,
    folder: string,
    image: string | undefined,
    signal: AbortSignal,
  ): Promise<RowMachine> {
    if (image !== undefined && !machine.remote?.isContained) {
      const hint = "Set terminal.backend to one that has, or take image out of the row.";
      throw new ToolError(
        "unavailable",
        `The row names an image, and the ${machine.backend} backend has no containers. ${hint}`,
      );
    }
    if (!(machine instanceof RemoteMachine)) {
      return { machine: new LocalMachine(folder, this.#terminal, this.#deps), async [Symbol.asyncDispose]() {} };
    }

    const { backend } = machine;
    const row = backend === "ssh"
      ? new RemoteMachine({
        ...this.#remoteOptions(backend, folder),
        connect: async (signal) => (await machine.connect(signal)).inTemporaryFolder(signal),
      })
      : this.#remote(backend, folder, folder, { image });

    await using stack = new AsyncDisposableStack();
    await stack.use(row).connect(signal);
    const owned = stack.move();

    return {
      machine: row,
      write: async (path, bytes) => void await row.files().write(path, { bytes }, { signal }),
      [Symbol.asyncDispose]: () => owned.disposeAsync(),
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([this.#terminal, ...this.#remotes.values()].map((part) => part[Symbol.asyncDispose]()));
  }

  #remote(
    backend: RemoteBackend,
    hostWorkspace: string,
    identity: string,
    throwaway?: RemoteDeps<unknown>["throwaway"],
  ): RemoteMachine {
    const { config, env, home: hostHome, notify } = this.#deps;
    const options = this.#remoteOptions(backend, hostWorkspace);

    const passed = Object.fromEntries(Object.entries(env).filter(([name]) => options.passthrough.includes(name)));
    const cwd = config.cwd === "." || config.cwd === "" ? undefined : config.cwd;
    const deps = { config: config[backend], cwd, env, passed, hostWorkspace, hostHome, identity, throwaway, notify };

    return new RemoteMachine({
      ...options,
      async connect(signal) {
        // These arguments may be what confines the container, so ignoring them would be unsafe.
        if (backend === "docker" && config.docker_extra_args?.length) {
          const hint = "Say the same with the keys of terminal.docker, and remove it.";
          throw new ToolError(
            "unavailable",
            `terminal.docker_extra_args is for the docker command, which is not used. ${hint}`,
          );
        }
        return (await import("./remote/connect.ts")).connect(backend, { ...deps, signal });
      },
    });
  }

  #remoteOptions(backend: RemoteBackend, hostWorkspace: string): Omit<RemoteMachineOptions, "connect"> {
    const { config, env, policy, fileService, kernel: { reaper } } = this.#deps;

    return {
      backend,
      reaper,
      fileService,
      passthrough: [...config.env_passthrough, ...config[backend].env_passthrough],
      address: addressOf(backend, config, env),
      binds: (workspace) => bindsOf(backend, config, hostWorkspace, workspace),
      privatePaths: (machine) => policy.privatePathsAt(machine),
    };
  }
}

class LocalMachine extends Machine {
  readonly backend = "local";
  readonly workspace: string;
  readonly home: string;
  readonly terminal: TerminalBackend;
  readonly #deps: Deps;

  constructor(workspace: string, terminal: TerminalBackend, deps: Deps) {
    super();
    this.workspace = workspace;
    this.home = deps.userHome;
    this.terminal = terminal;
    this.#deps = deps;
  }

  files(context: ToolContext): FileBackend {
    const { kernel: { confinement }, policy, fileService } = this.#deps;
    const permissions = policy.permissions(context.scope);
    return confinedFiles(confinement, permissions, context, () => fileService.connectionOf(context.runId));
  }

  search(): FileSearch {
    const { kernel: { reaper }, policy } = this.#deps;
    return ripgrepSearch({ reaper, exclude: policy.pathPolicy(this.workspace).privatePaths });
  }
}
