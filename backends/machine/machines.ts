import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Policy } from "../../runtime/policy/policy.ts";
import type { Confinement } from "../../runtime/process/confinement.ts";
import type { Reaper } from "../../runtime/process/reaper.ts";
import type { Backend, MachineProvider, RemoteBackend, RowMachine } from "../../runtime/tool/machine_info.ts";
import type { Principal } from "../../runtime/tool/scope.ts";
import type { TerminalConfig } from "./config.ts";
import { confinedFiles } from "./files/confined_files.ts";
import type { ProcessFileService } from "./files/host/file_service.ts";
import { ripgrepSearch } from "./files/search/ripgrep_search.ts";
import { localTerminal } from "./local/local_terminal.ts";
import type { Machine } from "./machine.ts";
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

  machineFor(owner: string, workspace: string, backend: Backend = this.#deps.config.backend): Machine {
    if (backend === "local") return this.#local(workspace);

    const identity = JSON.stringify([this.#deps.home, owner, workspace]);
    return this.#remotes.getOrInsertComputed(backend + identity, () => this.#remote(backend, workspace, identity));
  }

  async rowMachine(
    { machine }: Principal,
    folder: string,
    image: string | undefined,
    signal: AbortSignal,
  ): Promise<RowMachine> {
    const { backend } = machine;
    if (image !== undefined && !machine.remote?.isContained) {
      const hint = "Set terminal.backend to one that has, or take image out of the row.";
      throw new ToolError(
        "unavailable",
        `The row names an image, and the ${backend} backend has no containers. ${hint}`,
      );
    }
    if (backend === "local") return { machine: this.#local(folder), [Symbol.asyncDispose]: () => Promise.resolve() };

    const row = backend === "ssh"
      ? new RemoteMachine({
        ...this.#description(backend, folder),
        connect: async (signal) => (await (machine as RemoteMachine).connection(signal)).inTemporaryFolder(signal),
      })
      : this.#remote(backend, folder, folder, { image });

    await using reaching = new AsyncDisposableStack();
    await reaching.use(row).connection(signal);
    const reached = reaching.move();

    return {
      machine: row,
      write: async (path, bytes) => void await row.files().write(path, { bytes }, { signal }),
      [Symbol.asyncDispose]: () => reached.disposeAsync(),
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([this.#terminal, ...this.#remotes.values()].map((part) => part[Symbol.asyncDispose]()));
  }

  #local(workspace: string): Machine {
    const { kernel: { confinement, reaper }, policy, fileService, userHome } = this.#deps;

    return {
      backend: "local",
      workspace,
      home: userHome,
      terminal: this.#terminal,
      files: (context) =>
        confinedFiles(
          confinement,
          policy.permissions(context.scope),
          context,
          () => fileService.connectionOf(context.runId),
        ),
      search: () => ripgrepSearch({ reaper, exclude: policy.pathPolicy(workspace).privatePaths }),
    };
  }

  #remote(
    backend: RemoteBackend,
    hostWorkspace: string,
    identity: string,
    throwaway?: RemoteDeps<unknown>["throwaway"],
  ): RemoteMachine {
    const { config, env, home: hostHome, notify } = this.#deps;
    const description = this.#description(backend, hostWorkspace);

    const passed = Object.fromEntries(Object.entries(env).filter(([name]) => description.passthrough.includes(name)));
    const cwd = config.cwd === "." || config.cwd === "" ? undefined : config.cwd;
    const deps = { config: config[backend], cwd, env, passed, hostWorkspace, hostHome, identity, throwaway, notify };

    return new RemoteMachine({
      ...description,
      async connect(signal) {
        // They may be what confines the container, so they cannot be ignored.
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

  #description(backend: RemoteBackend, hostWorkspace: string): Omit<RemoteMachineOptions, "connect"> {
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
