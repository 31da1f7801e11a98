import { dirname } from "node:path";
import type {
  MachineProvider,
  RowMachine,
  RowMachineOptions,
} from "../../runtime/apps/batch/episode/row_workspaces.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { removeFolders } from "../../runtime/lib/fs.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import { isolationOfCreated } from "../../runtime/tool/created_workspaces.ts";
import type { FileTrees } from "../../runtime/tool/file_trees.ts";
import { isOperator } from "../../runtime/tool/owner_data.ts";
import type { Principal } from "../../runtime/tool/scope.ts";
import { backendNamed, type RemoteBackend } from "./backend_names.ts";
import { type LocalDeps, LocalMachine, type MachineUser, machineUserOf } from "./local/local_machine.ts";
import { Spawners } from "./local/sandbox/spawners.ts";
import type { Machine } from "./machine.ts";
import { addressOf, bindsOf } from "./remote/describe_machine.ts";
import { RemoteMachine, type RemoteMachineOptions } from "./remote/remote_machine.ts";
import type { RemoteDeps } from "./remote/transport.ts";

interface Deps extends LocalDeps {
  notify: Notify;
}

/** The machines of one runtime. Each owner and workspace has its own on a remote backend. */
export class Machines implements MachineProvider, AsyncDisposable {
  readonly #deps: Deps;
  readonly #spawners: Spawners;
  readonly #locals = new Map<string, LocalMachine>();
  readonly #created = new Map<string, { machine: LocalMachine; usedAt: number }>();
  readonly #remotes = new Map<string, RemoteMachine>();
  #localRowFiles?: Promise<typeof import("./rows/local_row_files.ts")>;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#spawners = new Spawners(deps.cacheDir, deps.kernel.reaper);
  }

  machineFor(owner: string, workspace: string, name: string = this.#deps.config.backend): Machine {
    const backend = backendNamed(name);
    if (backend === "local") return this.#local(owner, workspace);

    const identity = JSON.stringify([this.#deps.home, owner, workspace]);
    return this.#remotes.getOrInsertComputed(backend + identity, () => this.#remote(backend, workspace, identity));
  }

  async rowMachine(
    { machine }: Principal,
    folder: string,
    { image, ...local }: RowMachineOptions,
    signal: AbortSignal,
  ): Promise<RowMachine> {
    if (image !== undefined && !machine.remote?.isContained) {
      const hint = "Set terminal.backend to one that has, or take image out of the row.";
      throw new ToolError(
        "unavailable",
        `The row names an image, and the ${machine.backend} backend has no containers. ${hint}`,
      );
    }
    if (!(machine instanceof RemoteMachine)) return await this.#localRow(folder, local);

    const { backend } = machine;
    const row = backend === "ssh"
      ? new RemoteMachine({
        ...this.#remoteOptions(backend, folder),
        connect: async (signal) => (await machine.connect(signal)).inTemporaryFolder(signal),
      })
      : this.#remote(backend, folder, folder, { image });

    await using stack = new AsyncDisposableStack();
    const connected = await stack.use(row).connect(signal);
    const owned = stack.move();

    return {
      machine: row,
      write: async (path, bytes) => void await row.files().write(path, { bytes }, { signal }),
      files: async () => (await import("./rows/remote_row_files.ts")).remoteRowFiles(row, connected),
      [Symbol.asyncDispose]: () => owned.disposeAsync(),
    };
  }

  async fileTrees(): Promise<FileTrees> {
    return (await import("./files/trees/mod.ts")).fileTrees;
  }

  /** The workspaces, of those created over HTTP, that have a machine here. */
  openWorkspaces(): { path: string; usedAt: number }[] {
    return Array.from(this.#created, ([path, { usedAt }]) => ({ path, usedAt }));
  }

  /** Frees all that is kept for such a workspace. Its next use opens it again. */
  async closeWorkspace(path: string): Promise<void> {
    const { policy, kernel: { confinement } } = this.#deps;
    const { machine } = this.#created.get(path) ?? {};

    this.#created.delete(path);
    policy.forget(path);
    await Promise.all([machine?.[Symbol.asyncDispose](), confinement.stopIn(path)]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _spawners = this.#spawners;
    const created = this.#created.values().map(({ machine }) => machine);
    await Promise.allSettled(
      [...this.#locals.values(), ...created, ...this.#remotes.values()].map((it) => it[Symbol.asyncDispose]()),
    );
  }

  #local(owner: string, workspace: string): LocalMachine {
    const isolation = isolationOfCreated(owner, workspace);
    if (isolation) return this.#ofCreated(workspace, isolation);

    return this.#locals.getOrInsertComputed(
      JSON.stringify([isOperator({ owner }) || owner, workspace]),
      () => new LocalMachine(workspace, machineUserOf(owner, this.#deps), this.#deps, this.#spawners),
    );
  }

  #ofCreated(workspace: string, isolation: LocalMachine["isolation"]): LocalMachine {
    // A workspace's path policy is quick to make if that of its parent is known.
    this.#deps.policy.pathPolicy(dirname(workspace));

    const machine = this.#created.get(workspace)?.machine ??
      new LocalMachine(workspace, { isolation }, this.#deps, this.#spawners);
    this.#created.set(workspace, { machine, usedAt: Date.now() });
    return machine;
  }

  async #localRow(folder: string, { hidden: given = [], checksProcesses }: RowMachineOptions): Promise<RowMachine> {
    const isolation = { home: `${folder}.home`, temporaryFolder: `${folder}.tmp` };
    const own = Object.values(isolation);
    await Promise.all(own.map((path) => Deno.mkdir(path)));

    // The folder of all rows is in TMPDIR, which may lie among the system's folders.
    const hidden = [...given, dirname(folder)];
    const create = (user: MachineUser) => new LocalMachine(folder, user, this.#deps, this.#spawners);
    const machine = create({
      isolation: { ...isolation, hidden, hidesProcesses: true, hasOuterShells: checksProcesses },
    });

    const machines = [machine];
    const open = (own?: LocalMachine["isolation"]) => {
      machines.push(
        create(own ? { isolation: { ...own, hidden } } : { isolation: machine.isolation, around: machine }),
      );
      return machines.at(-1)!;
    };
    const endCommands = () => Promise.all(machines.map((each) => each[Symbol.asyncDispose]()));

    return {
      machine,
      files: async () =>
        (await (this.#localRowFiles ??= import("./rows/local_row_files.ts"))).localRowFiles(folder, isolation, open),
      disk: {
        measure: async () => {
          const sizes = await Promise.all([folder, ...own].map((await this.fileTrees()).measure));
          return sizes.reduce((sum, size) => sum + size);
        },
        free: async () => {
          await endCommands();
          await Promise.allSettled([folder, ...own].map((await this.fileTrees()).empty));
        },
      },
      async [Symbol.asyncDispose]() {
        await endCommands();
        // What a command has made unremovable goes with the folder of all rows.
        await removeFolders(own);
      },
    };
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
