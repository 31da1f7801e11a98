import { untilAborted } from "../../../runtime/lib/async.ts";
import type { Reaper } from "../../../runtime/process/reaper.ts";
import type { Bind, MachineInfo } from "../../../runtime/tool/machine_info.ts";
import type { ToolContext } from "../../../runtime/tool/tool.ts";
import type { RemoteBackend } from "../backend_names.ts";
import { trackedFiles } from "../files/confined_files.ts";
import type { FileBackend } from "../files/file_backend.ts";
import type { ProcessFileService } from "../files/host/file_service.ts";
import type { Posix } from "../files/posix/posix.ts";
import type { FileSearch } from "../files/search/file_search.ts";
import { Machine } from "../machine.ts";
import type { TerminalBackend } from "../shell/terminal_backend.ts";
import type { Connection } from "./connect.ts";

/** Stands for a folder of a machine that has not been reached. */
const UNKNOWN = "/unreached";

export interface RemoteMachineOptions {
  backend: RemoteBackend;
  passthrough: readonly string[];
  address: string;
  /** Given the workspace there. */
  binds(workspace: string): readonly Bind[];
  privatePaths(machine: MachineInfo): string[];
  reaper: Reaper;
  fileService: ProcessFileService;
  connect(signal: AbortSignal): Promise<Connection>;
}

/** Another machine. Nothing is loaded, started or connected to until it is needed, and a failure to is tried again. */
export class RemoteMachine extends Machine implements AsyncDisposable {
  readonly backend: RemoteBackend;
  readonly remote: NonNullable<MachineInfo["remote"]>;
  readonly terminal: TerminalBackend;

  readonly #options: RemoteMachineOptions;
  readonly #closing = new AbortController();
  #connecting?: Promise<Connection>;
  #connection?: Connection;

  constructor(options: RemoteMachineOptions) {
    super();
    const home = () => this.home;
    this.#options = options;
    this.backend = options.backend;

    this.remote = {
      isContained: options.backend !== "ssh",
      address: options.address,
      binds: () => options.binds(this.workspace),
      reach: async (signal) => void await this.connection(signal),
      realPaths: async (paths, signal) => (await this.connection(signal)).realPaths(paths, signal),
      exists: async (path, signal) => (await this.connection(signal)).exists(path, signal),
    };
    this.terminal = {
      get home() {
        return home();
      },
      passthrough: options.passthrough,
      lacksFolder: () => false,
      start: async (script, how) => (await this.connection(how.signal)).link.start(script, how),
      guard: async (pid) => (await this.connection(this.#closing.signal)).link.watch(`${pid}:${pid}`),
    };
  }

  get workspace(): string {
    return this.#connection?.workspace ?? UNKNOWN;
  }

  get home(): string {
    return this.#connection?.home ?? UNKNOWN;
  }

  /** Dispatch has reached the machine before any tool asks for these two. */
  files(context?: ToolContext): FileBackend {
    return trackedFiles(
      this.#connection!.files,
      () => context && this.#options.fileService.connectionOf(context.runId),
    );
  }

  search(): FileSearch {
    return this.#connection!.search(this.terminal, {
      exclude: this.#options.privatePaths(this),
      reaper: this.#options.reaper,
    });
  }

  override async remotePosix(signal: AbortSignal): Promise<Posix> {
    return (await this.connection(signal)).posix;
  }

  /** Giving up on it does not stop the connecting, which others may be waiting for. */
  async connection(signal: AbortSignal): Promise<Connection> {
    if (this.#connection) return this.#connection;
    this.#closing.signal.throwIfAborted();

    this.#connecting ??= this.#options.connect(this.#closing.signal)
      .then((connection) => this.#connection = connection)
      .finally(() => this.#connecting = undefined);
    return await untilAborted(this.#connecting, signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort(new Error("The runtime was closed."));
    await this.#connecting?.catch(() => {});
    await this.#connection?.[Symbol.asyncDispose]();
  }
}
