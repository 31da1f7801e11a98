import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Policy } from "../../runtime/policy/policy.ts";
import type { Confinement } from "../../runtime/process/confinement.ts";
import type { Reaper } from "../../runtime/process/reaper.ts";
import type { Backend, RemoteBackend, RowSite, Sites } from "../../runtime/tool/machine_info.ts";
import type { Principal } from "../../runtime/tool/scope.ts";
import type { TerminalConfig } from "./config.ts";
import { confinedFiles } from "./files/confined_files.ts";
import type { ProcessFileService } from "./files/file_service.ts";
import { ripgrepSearch } from "./files/search/ripgrep_search.ts";
import { localTerminal } from "./local/local_terminal.ts";
import type { Machine } from "./machine.ts";
import { addressOf, bindsOf } from "./remote/describe_site.ts";
import type { RemoteNeeds } from "./remote/remote.ts";
import { RemoteMachine, type RemoteMachineOptions } from "./remote/remote_machine.ts";
import type { TerminalBackend } from "./shell/terminal_backend.ts";

interface Needs {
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
export class Machines implements Sites, AsyncDisposable {
  readonly #needs: Needs;
  readonly #terminal: TerminalBackend & AsyncDisposable;
  readonly #remotes = new Map<string, RemoteMachine>();

  constructor(needs: Needs) {
    const { kernel: { reaper }, env, config } = this.#needs = needs;
    this.#terminal = localTerminal({ reaper, env, passthrough: config.env_passthrough });
  }

  siteOf(owner: string, workspace: string, backend: Backend = this.#needs.config.backend): Machine {
    if (backend === "local") return this.#local(workspace);

    const identity = JSON.stringify([this.#needs.home, owner, workspace]);
    return this.#remotes.getOrInsertComputed(backend + identity, () => this.#remote(backend, workspace, identity));
  }

  async rowSite({ site }: Principal, folder: string, image: string | undefined, signal: AbortSignal): Promise<RowSite> {
    const { backend } = site;
    if (image !== undefined && !site.remote?.isContained) {
      const wayOut = "Set terminal.backend to one that has, or take image out of the row.";
      throw new ToolError(
        "unavailable",
        `The row names an image, and the ${backend} backend has no containers. ${wayOut}`,
      );
    }
    if (backend === "local") return { site: this.#local(folder), [Symbol.asyncDispose]: () => Promise.resolve() };

    const machine = backend === "ssh"
      ? new RemoteMachine({
        ...this.#description(backend, folder),
        connect: async (signal) => (await (site as RemoteMachine).connection(signal)).inTemporaryFolder(signal),
      })
      : this.#remote(backend, folder, folder, { image });

    await using reaching = new AsyncDisposableStack();
    await reaching.use(machine).connection(signal);
    const reached = reaching.move();

    return {
      site: machine,
      write: async (path, bytes) => void await machine.files().write(path, { bytes }, { signal }),
      [Symbol.asyncDispose]: () => reached.disposeAsync(),
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([this.#terminal, ...this.#remotes.values()].map((part) => part[Symbol.asyncDispose]()));
  }

  #local(workspace: string): Machine {
    const { kernel: { confinement, reaper }, policy, fileService, userHome } = this.#needs;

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
      search: () => ripgrepSearch({ reaper, exclude: policy.territory(workspace).privatePaths }),
    };
  }

  #remote(
    backend: RemoteBackend,
    hostWorkspace: string,
    identity: string,
    throwaway?: RemoteNeeds<unknown>["throwaway"],
  ): RemoteMachine {
    const { config, env, home: hostHome, notify } = this.#needs;
    const description = this.#description(backend, hostWorkspace);

    const passed = Object.fromEntries(Object.entries(env).filter(([name]) => description.passthrough.includes(name)));
    const cwd = config.cwd === "." || config.cwd === "" ? undefined : config.cwd;
    const needs = { config: config[backend], cwd, env, passed, hostWorkspace, hostHome, identity, throwaway, notify };

    return new RemoteMachine({
      ...description,
      async connect(signal) {
        // They may be what confines the container, so they cannot be ignored.
        if (backend === "docker" && config.docker_extra_args?.length) {
          const wayOut = "Say the same with the keys of terminal.docker, and remove it.";
          throw new ToolError(
            "unavailable",
            `terminal.docker_extra_args is for the docker command, which is not used. ${wayOut}`,
          );
        }
        return (await import("./remote/connect.ts")).connect(backend, { ...needs, signal });
      },
    });
  }

  #description(backend: RemoteBackend, hostWorkspace: string): Omit<RemoteMachineOptions, "connect"> {
    const { config, env, policy, fileService, kernel: { reaper } } = this.#needs;

    return {
      backend,
      reaper,
      fileService,
      passthrough: [...config.env_passthrough, ...config[backend].env_passthrough],
      address: addressOf(backend, config, env),
      binds: (workspace) => bindsOf(backend, config, hostWorkspace, workspace),
      privatePaths: (site) => policy.privatePathsAt(site),
    };
  }
}
