import { join } from "node:path";
import type { Environment } from "../../../../runtime/lib/environment.ts";
import { messageOf, ToolError } from "../../../../runtime/lib/errors.ts";
import { isWithin } from "../../../../runtime/lib/paths.ts";
import type { PathPolicy } from "../../../../runtime/policy/path_policy.ts";
import {
  canWrite,
  holdsProtected,
  type SandboxRules,
  sandboxRules,
  withAccess,
} from "../../../../runtime/policy/sandbox_rules.ts";
import { isOwnFolder, privateRoots } from "../../../../runtime/process/private_folders.ts";
import { siteFolder } from "../../../../runtime/sandbox/packages/folders.ts";
import type { MachineInfo, SandboxStatus } from "../../../../runtime/tool/machine_info.ts";
import type { TerminalSandbox } from "../../shell/terminal_backend.ts";
import { GuardSnapshot } from "./guard/guard.ts";
import { outerGitFolder } from "./guard/repositories.ts";
import {
  cacheVariables,
  credentialFiles,
  linkCargoConfig,
  passedSockets,
  programFolders,
  temporaryVariables,
} from "./layout.ts";
import { CLOCK_TICK_MS, lstat, planSandbox } from "./plan.ts";
import type { Spawner } from "./spawner.ts";
import type { ShellSetup, Spawners, StartedSandbox } from "./spawners.ts";

const DENIAL =
  /Permission denied|Read-only file system|Operation not permitted|resource busy|no new privileges|\bE(ACCES|PERM|ROFS)\b/i;
const ACROSS_MOUNTS = /cross-device link|\bEXDEV\b/i;
const NETWORK_FAILURE = /resolve host|name resolution|Couldn't connect|Network is unreachable|ENOTFOUND|EAI_AGAIN/i;

export interface SandboxOptions {
  workspace: string;
  userHome: string;
  cacheDir: string;
  /** For a paired account: the name of its folders. */
  account?: string;
  /** Creates the owner's folders for temporary files. The first is for commands. */
  temporaryFolders(): string[];
  /** What commands get, and all that the host has. */
  env: Environment;
  hostEnv: Environment;
  passthrough: readonly string[];
  network: boolean;
  isolation?: MachineInfo["isolation"] & { others: readonly string[] };
  /** Ends the spawner when it has had no shell for this long. The next command starts another. */
  idleMs?: number;
}

interface Current extends StartedSandbox {
  rules: SandboxRules;
  checkedAt: number;
}

/** The sandbox of one owner's commands in one workspace. It is rebuilt when the paths that it protects have changed. */
export class CommandSandbox implements TerminalSandbox, Disposable {
  readonly privateFolder: string;

  readonly #spawners: Spawners;
  readonly #policy: () => PathPolicy;
  readonly #options: SandboxOptions;
  readonly #caches: string;
  readonly #knownVersions = new Set<string>();
  readonly #privateRoots = privateRoots();
  /** Those that have existed. Under Landlock alone, hiding one closes the folder around it to new entries. */
  readonly #hiddenRoots = new Set<string>();
  #compiled?: { policy: PathPolicy; folders: string; rules: SandboxRules };
  #status?: Promise<SandboxStatus>;
  #current?: Current;
  #starting?: Promise<Current>;

  constructor(spawners: Spawners, policy: () => PathPolicy, options: SandboxOptions) {
    const { cacheDir, account, isolation } = this.#options = options;
    this.#spawners = spawners;
    this.#policy = policy;
    this.#caches = isolation
      ? join(isolation.home, ".cache")
      : join(cacheDir, account ? `commands-${account}` : "commands");
    this.privateFolder = join(cacheDir, "processes");
  }

  /** The first answer lasts, so a sandbox that has worked is never given up silently. */
  status(): Promise<SandboxStatus> {
    return this.#status ??= this.#restart().then(
      ({ method, lacks }) => ({ active: true, summary: method.name, lacks }),
      (error) => ({ active: false, summary: messageOf(error), lacks: [] }),
    );
  }

  holdsProtected(folder: string): boolean {
    return holdsProtected(this.#rules(), folder, this.#policy().real(this.#options.userHome));
  }

  explainDenial(output: string): string | undefined {
    if (this.#current?.method.hasMounts && ACROSS_MOUNTS.test(output)) {
      return "In the sandbox, the workspace and the temporary folders are separate file systems. Move files between " +
        "them with mv or shutil.move, or create the temporary file in the folder where it is needed.";
    }

    const { network, isolation } = this.#options;
    const namesHidden = () =>
      this.#rules().paths.some(({ path, access }) => access === "none" && output.includes(path));
    const isDenial = DENIAL.test(output) || (!network && NETWORK_FAILURE.test(output)) ||
      (output.includes("No such file") && namesHidden());
    if (!this.#current || !isDenial) return undefined;

    const limits = isolation
      ? "Commands see only their own workspace, home and temporary folder, and the system's programs"
      : "Commands can write only in the workspace and temporary folders, and cannot read credentials or reach other programs";
    const hint = isolation
      ? "unconfined: true is not available here."
      : "To run outside it, call terminal with unconfined: true, which needs the user's approval.";
    return `The sandbox may have denied this. ${limits}${network ? "" : ", and the network is off"}. ${hint}`;
  }

  snapshot(): GuardSnapshot | undefined {
    if (!this.#current) return undefined;
    const { workspace } = this.#options;
    const { plan, inodes, rules } = this.#current;

    const isMounted = (path: string) =>
      plan.mounts?.some((mount) => mount.path === path && mount.access === "read") === true &&
      inodes.get(path) === lstat(path)?.ino;
    return new GuardSnapshot({
      workspace,
      outerGitFolder: rules.outerGitFolder,
      absent: rules.guarded.filter((path) => !lstat(path)),
      isWritable: (path) => canWrite(rules, path),
      isMounted,
      known: this.#knownVersions,
    });
  }

  /** The spawner whose sandbox fits the files as they are now; or none, if this machine can have no sandbox. */
  async spawner(): Promise<Spawner | undefined> {
    if (!(await this.status()).active) return undefined;

    const current = await this.#starting?.catch(() => undefined) ?? this.#current!;
    return (this.#fits(current) ? current : await this.#restart().catch(cannotStart)).spawner;
  }

  /** A spawner for one approved command, which may also write in these folders. The caller retires it. */
  async widened(folders: readonly string[]): Promise<Spawner> {
    return (await this.#start(withAccess(this.#rules(), "write", folders)).catch(cannotStart)).spawner;
  }

  /** A spawner for a process that will outlive the guard, in which the guarded files are read-only. The caller retires it. */
  async unguarded(): Promise<Spawner | undefined> {
    if (!(await this.status()).active) return undefined;

    const rules = withAccess(this.#rules(), "read", this.snapshot()!.paths);
    return (await this.#start(rules).catch(cannotStart)).spawner;
  }

  [Symbol.dispose](): void {
    this.#current?.spawner.retire();
    this.#starting?.then(({ spawner }) => spawner.retire(), () => {});
  }

  /** The policy makes a new `PathPolicy` whenever an approval has changed it. */
  #rules(): SandboxRules {
    const policy = this.#policy();
    const temporaryFolders = this.#options.temporaryFolders();
    if (!this.#options.isolation) this.#privateRoots.filter(isOwnFolder).forEach((root) => this.#hiddenRoots.add(root));

    const folders = JSON.stringify([temporaryFolders, this.#hiddenRoots.size]);
    if (this.#compiled?.policy === policy && this.#compiled.folders === folders) return this.#compiled.rules;

    const { workspace, userHome, cacheDir, env, hostEnv, passthrough, network, isolation } = this.#options;
    const packages = siteFolder(cacheDir);
    Deno.mkdirSync(packages, { recursive: true, mode: 0o700 });

    const own = isolation ? [isolation.home] : [this.#caches, ...temporaryFolders];
    const rules = sandboxRules(policy, {
      userHome,
      writable: [...own, ...env.TMPDIR?.startsWith("/") ? [env.TMPDIR] : []],
      packages,
      privateRoots: isolation ? this.#privateRoots : [...this.#hiddenRoots],
      outerGitFolder: isolation ? undefined : outerGitFolder(policy.real(workspace), policy.real(userHome)),
      credentials: credentialFiles(hostEnv, passthrough),
      sockets: passedSockets(env),
      network,
      isolation: isolation && { ...isolation, programs: programFolders(env) },
    });

    this.#compiled = { policy, folders, rules };
    return rules;
  }

  #fits(current: Current): boolean {
    const { spawner, rules, method, folders, inodes, checkedAt } = current;
    if (!spawner.isAlive || rules !== this.#rules()) return false;
    if (folders.values().every((path) => (lstat(path)?.mtimeMs ?? Infinity) < checkedAt - CLOCK_TICK_MS)) return true;

    current.checkedAt = Date.now();
    const now = planSandbox(rules, method.hasMounts);
    current.folders = now.folders;

    // A new repository's hooks are left to the guard, so that `git init` does not part commands from earlier jobs.
    const isGuarded = (path: string) => !inodes.has(path) && path.endsWith("/.git/hooks");
    return now.inodes.entries().every(([path, inode]) => inodes.get(path) === inode || isGuarded(path));
  }

  #restart(): Promise<Current> {
    return this.#starting ??= Promise.try(() => this.#start(this.#rules())).then((started) => {
      this.#current?.spawner.retire();
      if (this.#options.idleMs) started.spawner.retireWhenIdle(this.#options.idleMs);
      return this.#current = started;
    }).finally(() => this.#starting = undefined);
  }

  async #start(rules: SandboxRules): Promise<Current> {
    const checkedAt = Date.now();
    return { ...await this.#spawners.start(rules, (hasMounts) => this.#prepare(rules, hasMounts)), rules, checkedAt };
  }

  #prepare({ paths }: SandboxRules, hasMounts: boolean): ShellSetup {
    const { env, hostEnv, userHome, account, isolation } = this.#options;

    // Landlock alone cannot allow new entries in a folder that has something to hide.
    const isClosed = (folder: string) =>
      !hasMounts && paths.some(({ path, access }) => access === "none" && isWithin(path, this.#policy().real(folder)));
    const isTmpOpen = isolation ? hasMounts : !isClosed("/tmp");
    const keepsTmpdir = !isolation && !account && !isClosed(env.TMPDIR || "/tmp") && isTmpOpen;
    const temporaryFolder = keepsTmpdir ? undefined : this.#options.temporaryFolders()[0];

    return {
      env: {
        ...env,
        ...cacheVariables(this.#caches, env, userHome),
        ...temporaryFolder && temporaryVariables(temporaryFolder, env, isTmpOpen),
      },
      firstCommand: linkCargoConfig(hostEnv, userHome),
      hasOuterShells: isolation?.hasOuterShells,
    };
  }
}

function cannotStart(cause: unknown): never {
  const hint = "Try again, or see `talaria doctor`.";
  throw new ToolError("unavailable", `The sandbox for commands did not start: ${messageOf(cause)}. ${hint}`, { cause });
}
