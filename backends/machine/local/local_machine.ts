import { dirname, join } from "node:path";
import { WORKSPACES } from "../../../runtime/config/folders.ts";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { unlessThrown } from "../../../runtime/lib/errors.ts";
import { sha256 } from "../../../runtime/lib/hash.ts";
import type { Policy } from "../../../runtime/policy/policy.ts";
import type { ConfinedProgram, Confinement } from "../../../runtime/process/confinement.ts";
import { removeOldTemporaryFiles } from "../../../runtime/process/old_temporary_files.ts";
import type { Permissions } from "../../../runtime/process/permissions.ts";
import {
  isOwnFolder,
  makePrivate,
  OPERATOR_FOLDER,
  privateFolder,
  privateFolderInTmpdir,
} from "../../../runtime/process/private_folders.ts";
import type { Reaper } from "../../../runtime/process/reaper.ts";
import type { MachineInfo } from "../../../runtime/tool/machine_info.ts";
import { isOperator } from "../../../runtime/tool/owner_data.ts";
import { isFurtherToken } from "../../../runtime/tool/stored_principal.ts";
import type { ToolContext } from "../../../runtime/tool/tool.ts";
import type { TerminalConfig } from "../config.ts";
import { confinedFiles, fileProgram } from "../files/confined_files.ts";
import type { FileBackend } from "../files/file_backend.ts";
import type { ProcessFileService } from "../files/host/file_service.ts";
import type { FileSearch } from "../files/search/file_search.ts";
import { Machine } from "../machine.ts";
import { commandEnvironment } from "../shell/command_environment.ts";
import type { TerminalBackend } from "../shell/terminal_backend.ts";
import { type LocalTerminal, localTerminal } from "./local_terminal.ts";
import { CommandSandbox } from "./sandbox/command_sandbox.ts";
import { isolatedEnvironment } from "./sandbox/layout.ts";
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

/** Who uses a machine. With none of these, it is the operator. */
export interface MachineUser {
  isolation?: MachineInfo["isolation"];
  /** For a paired account: the name of its folders. It shares the operator's files, but not what Talaria keeps. */
  account?: string;
  /** For a further token, whose temporary folder is in a private root. */
  isToken?: boolean;
  /** For a check: the row's machine, whose processes it can see and signal. */
  around?: LocalMachine;
}

/** This machine, as one owner sees it from one workspace. */
export class LocalMachine extends Machine implements AsyncDisposable {
  readonly backend = "local";
  readonly workspace: string;
  readonly home: string;
  readonly isolation?: MachineInfo["isolation"];
  readonly #user: MachineUser;
  readonly #deps: LocalDeps;
  readonly #spawners: Spawners;
  readonly #filePrograms = new WeakMap<Permissions, ConfinedProgram>();
  #terminal?: LocalTerminal;
  #temporaryFolder?: string;
  /** It is `null` if `TMPDIR` is not used. */
  #inTmpdir?: string | null;

  constructor(workspace: string, user: MachineUser, deps: LocalDeps, spawners: Spawners) {
    super();
    const { isolation } = this.#user = user;
    this.workspace = workspace;
    this.isolation = isolation;
    this.home = isolation?.home ?? deps.userHome;
    this.#deps = deps;
    this.#spawners = spawners;
  }

  get terminal(): TerminalBackend {
    return this.#opened;
  }

  get sandbox(): CommandSandbox | undefined {
    return this.#opened.sandbox;
  }

  /** For a check: whether the process that relays its commands has been stopped or killed. */
  get wasInterrupted(): boolean {
    return this.#terminal?.wasInterrupted ?? false;
  }

  /** Old temporary files are removed, so a server may have to create it again. */
  get temporaryFolder(): string | undefined {
    removeOldTemporaryFiles();
    const { isolation, isToken, account = OPERATOR_FOLDER } = this.#user;

    if (isolation) {
      const folder = isolation.temporaryFolder;
      return !isToken || isOwnFolder(folder) || [dirname(folder), folder].every(makePrivate) ? folder : undefined;
    }
    if (this.#temporaryFolder && isOwnFolder(this.#temporaryFolder)) return this.#temporaryFolder;
    return this.#temporaryFolder = unlessThrown(() => privateFolder(account));
  }

  get tmpdir(): string | undefined {
    if (this.isolation || this.#inTmpdir === null) return this.temporaryFolder;
    if (this.#inTmpdir && isOwnFolder(this.#inTmpdir)) return this.#inTmpdir;

    this.#inTmpdir = privateFolderInTmpdir(this.#user.account ?? OPERATOR_FOLDER, this.workspace) ?? null;
    return this.#inTmpdir ?? this.temporaryFolder;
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

  /** It is made on first use, as most rows of a batch never start a command. */
  get #opened(): LocalTerminal {
    return this.#terminal ??= this.#openTerminal();
  }

  #openTerminal(): LocalTerminal {
    const { config, env: hostEnv, userHome, cacheDir, policy, kernel: { reaper } } = this.#deps;
    const { workspace, isolation } = this;
    const { account, around } = this.#user;
    const passthrough = config.env_passthrough;

    const passed = commandEnvironment(hostEnv, passthrough);
    const env = isolation ? isolatedEnvironment(passed, userHome, isolation.home, isolation.temporaryFolder) : passed;
    if (around) {
      return localTerminal({ reaper, env, passthrough, sandbox: around.sandbox, isOuter: true });
    }

    const sandbox = config.local.sandbox
      ? new CommandSandbox(this.#spawners, () => policy.pathPolicy(workspace), {
        workspace,
        userHome,
        cacheDir,
        account,
        temporaryFolders: () => [this.tmpdir, this.temporaryFolder].filter((folder) => folder !== undefined),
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

/** It creates the folders of a further API token, which that keeps from one start of the server to the next. */
export function machineUserOf(owner: string, { home, workspace }: Pick<LocalDeps, "home" | "workspace">): MachineUser {
  if (isOperator({ owner })) return {};

  const name = sha256(JSON.stringify([home, owner])).slice(0, 20);
  if (!isFurtherToken(owner)) return { account: name };

  const ownHome = join(home, "homes", sha256(owner).slice(0, 20));
  Deno.mkdirSync(ownHome, { recursive: true, mode: 0o700 });
  const temporaryFolder = privateFolderInTmpdir(name, workspace) ?? privateFolder(name);
  return { isolation: { home: Deno.realPathSync(ownHome), temporaryFolder }, isToken: true };
}
