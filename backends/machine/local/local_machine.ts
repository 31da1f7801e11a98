import { join } from "node:path";
import { WORKSPACES } from "../../../runtime/config/folders.ts";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { sha256 } from "../../../runtime/lib/hash.ts";
import type { Policy } from "../../../runtime/policy/policy.ts";
import type { ConfinedProgram, Confinement } from "../../../runtime/process/confinement.ts";
import type { Permissions } from "../../../runtime/process/permissions.ts";
import type { Reaper } from "../../../runtime/process/reaper.ts";
import type { MachineInfo } from "../../../runtime/tool/machine_info.ts";
import type { ToolContext } from "../../../runtime/tool/tool.ts";
import type { TerminalConfig } from "../config.ts";
import { confinedFiles, fileProgram } from "../files/confined_files.ts";
import type { FileBackend } from "../files/file_backend.ts";
import type { ProcessFileService } from "../files/host/file_service.ts";
import type { FileSearch } from "../files/search/file_search.ts";
import { Machine } from "../machine.ts";
import { commandEnvironment } from "../shell/command_environment.ts";
import type { TerminalBackend } from "../shell/terminal_backend.ts";
import { localTerminal } from "./local_terminal.ts";
import { CommandSandbox } from "./sandbox/command_sandbox.ts";
import { isolatedEnvironment, privateTemporaryFolder } from "./sandbox/layout.ts";
import type { Spawners } from "./sandbox/spawners.ts";

/** There may be thousands of created workspaces, so none keeps a process for long. */
const IDLE_SPAWNER_MS = 2000;

export interface LocalDeps {
  config: TerminalConfig;
  env: Environment;
  home: string;
  userHome: string;
  cacheDir: string;
  /** The runtime's own workspace. */
  workspace: string;
  policy: Policy;
  fileService: ProcessFileService;
  kernel: { confinement: Confinement; reaper: Reaper };
}

/** This machine, as one owner sees it from one workspace. */
export class LocalMachine extends Machine implements AsyncDisposable {
  readonly backend = "local";
  readonly workspace: string;
  readonly home: string;
  readonly isolation?: MachineInfo["isolation"];
  readonly #deps: LocalDeps;
  readonly #spawners: Spawners;
  readonly #filePrograms = new WeakMap<Permissions, ConfinedProgram>();
  #terminal?: TerminalBackend & AsyncDisposable;

  constructor(workspace: string, isolation: MachineInfo["isolation"], deps: LocalDeps, spawners: Spawners) {
    super();
    this.workspace = workspace;
    this.isolation = isolation;
    this.home = isolation?.home ?? deps.userHome;
    this.#deps = deps;
    this.#spawners = spawners;
  }

  /** It is made on first use, as most rows of a batch never start a command. */
  get terminal(): TerminalBackend {
    return this.#terminal ??= this.#openTerminal();
  }

  get sandbox(): MachineInfo["sandbox"] {
    return this.terminal.sandbox;
  }

  files(context: ToolContext): FileBackend {
    const { kernel: { confinement }, policy, fileService } = this.#deps;
    const program = this.#filePrograms.getOrInsertComputed(policy.filePermissions(context.scope), fileProgram);
    return confinedFiles(confinement, program, context, () => fileService.connectionOf(context.runId));
  }

  async search(): Promise<FileSearch> {
    const { ripgrepSearch } = await import("../files/search/ripgrep_search.ts");
    const { kernel: { reaper }, policy } = this.#deps;
    return ripgrepSearch({ reaper, exclude: policy.pathPolicy(this.workspace).privatePaths });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _terminal = this.#terminal;
  }

  #openTerminal(): TerminalBackend & AsyncDisposable {
    const { config, env: hostEnv, userHome, cacheDir, policy, kernel: { reaper } } = this.#deps;
    const { workspace, isolation } = this;
    const passthrough = config.env_passthrough;

    const passed = commandEnvironment(hostEnv, passthrough);
    const env = isolation ? isolatedEnvironment(passed, userHome, isolation.home, isolation.temporaryFolder) : passed;
    const sandbox = config.local.sandbox
      ? new CommandSandbox(this.#spawners, () => policy.pathPolicy(workspace), {
        workspace,
        userHome,
        cacheDir,
        env,
        hostEnv,
        passthrough,
        network: config.local.network,
        isolation: isolation &&
          { ...isolation, others: [userHome, this.#deps.workspace, join(this.#deps.home, WORKSPACES)] },
        idleMs: isolation?.workspaceId ? IDLE_SPAWNER_MS : undefined,
      })
      : undefined;

    return localTerminal({ reaper, env, passthrough, sandbox });
  }
}

/** Creates the folders of a further API token, which it keeps from one start of the server to the next. */
export function isolationOf(owner: string, home: string): NonNullable<MachineInfo["isolation"]> {
  const ownHome = join(home, "homes", sha256(owner).slice(0, 20));
  Deno.mkdirSync(ownHome, { recursive: true, mode: 0o700 });
  return { home: Deno.realPathSync(ownHome), temporaryFolder: privateTemporaryFolder(home + owner) };
}
