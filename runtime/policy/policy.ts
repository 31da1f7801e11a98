import { basename, dirname, join } from "node:path";
import type { Environment } from "../lib/environment.ts";
import { sha256 } from "../lib/hash.ts";
import { isLoopback } from "../lib/net.ts";
import { isWithin } from "../lib/paths.ts";
import { quote } from "../lib/shell.ts";
import { findProgram, SYSTEM_PATH } from "../process/find_program.ts";
import type { Permissions } from "../process/permissions.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import { isSavedOutput } from "../tool/saved_output.ts";
import type { Scope } from "../tool/scope.ts";
import { hasSideEffects, type Intent, type PathAccess } from "../tool/tool.ts";
import { callSpellings } from "./call_spellings.ts";
import { judgeSandbox, keepIsolated } from "./judge_sandbox.ts";
import { type AllowedPaths, PathPolicy, type PathVerdict, type ProtectedPaths } from "./path_policy.ts";
import { homesAt, privatePathsAt, remotePathPolicy } from "./remote_path_policy.ts";
import type { Rules } from "./rules.ts";
import { SHARED_TEMPORARY } from "./sandbox_rules.ts";
import { TemporaryPaths } from "./temporary_paths.ts";
import { type ApprovalSubject, type Finding, type ProposedCall, strictest, type Verdict } from "./verdict.ts";

export interface Judgement extends Verdict {
  /** What needs approval, if the verdict is to ask. */
  subjects: ApprovalSubject[];
  /** The paths that the call's process needs beyond its default permissions. */
  granted: PathAccess[];
  /** Where each of its absolute paths leads. */
  realPaths?: Map<string, string>;
  /** Whether it is allowed only because nothing is at its path yet. */
  isProvisional?: boolean;
  /** Whether its program runs outside the OS sandbox, once it is approved. */
  isUnconfined?: boolean;
}

type JudgeScope = Pick<Scope, "workspace" | "machine" | "enabled"> & Partial<Pick<Scope, "principal">>;

const MAX_JUDGED_INPUT = 100_000;

const OPAQUE = "It runs code outside the sandbox, with the user's own rights, and no rule can see what that does.";

const DEFAULT_ALLOW: Finding = { verdict: "allow", reason: "No rule is against it." };

/** Judges a call from its intent, the operator's rules and the defaults. It never prompts; `Gate` does that. */
export class Policy {
  readonly temporary: TemporaryPaths;
  readonly #rules: Rules;
  readonly #protectedPaths: ProtectedPaths;
  readonly #allowed: { read: string[]; write: string[] };
  readonly #homes = new WeakMap<MachineInfo, ReturnType<typeof homesAt>>();
  readonly #pathPolicies = new Map<string, PathPolicy>();

  constructor(rules: Rules, allowed: AllowedPaths, protectedPaths: ProtectedPaths) {
    this.#rules = rules;
    this.#allowed = { read: [...allowed.read], write: [...allowed.write] };
    this.#protectedPaths = protectedPaths;
    this.temporary = new TemporaryPaths(protectedPaths.temporaryFolder, protectedPaths.realPath);
  }

  async judge(proposed: ProposedCall, scope: JudgeScope): Promise<Judgement> {
    const { intent: { effects, command, opaque, sendsTo, paths = [] }, signal = new AbortController().signal } =
      proposed;
    const { safe } = scope.enabled;

    const machine = proposed.usesMachine && scope.machine.remote ? scope.machine : undefined;
    const needsPathPolicy = paths.length > 0 || (command === undefined && this.hasRules);
    const remote = machine && needsPathPolicy
      ? await remotePathPolicy(machine, paths, this.#protectedPaths, this.#allowed, signal)
      : undefined;
    const pathPolicy = () => remote ?? this.pathPolicy(scope.workspace);

    const pathVerdicts = paths.map((path) => {
      const judged = keepIsolated(allowSavedOutput(pathPolicy().judge(path), scope), scope.machine);
      return machine ? judged : this.#denyOthersTemporary(judged, scope);
    });
    const findings = command === undefined
      ? this.#judgeCall(proposed, pathPolicy, pathVerdicts)
      : [await this.#judgeCommand(command, proposed.intent, scope, machine), ...pathVerdicts];

    for (const implied of proposed.intent.implies ?? []) {
      const ruled = this.#judgeCall({ ...implied, intent: proposed.intent }, pathPolicy, []);
      findings.push(...ruled.filter(({ verdict }) => verdict !== "allow"));
    }

    const sandbox = await judgeSandbox(proposed, findings, scope.machine, (path) => pathPolicy().real(path));
    findings.push(...sandbox.findings);

    if (opaque && !sandbox.isActive && !scope.machine.remote?.isContained) {
      findings.push(this.#askUnlessAllowed(proposed, OPAQUE, pathPolicy()));
    }

    const { host, hostname } = sendsTo ? new URL(sendsTo) : {};
    if (hostname && !isLoopback(hostname)) {
      findings.push(
        this.#askUnlessAllowed(proposed, `It sends data to ${host}, and may change something there.`, pathPolicy()),
      );
    }

    if (proposed.intent.risk) findings.push(this.#askUnlessAllowed(proposed, proposed.intent.risk, pathPolicy()));

    if (safe && hasSideEffects(effects)) {
      findings.push({ verdict: "deny", reason: "Nothing writes or executes under safe." });
    }

    const { verdict, reason, catastrophic } = strictest(findings[0] ?? DEFAULT_ALLOW, ...findings);
    if (verdict === "ask" && safe) {
      return { verdict: "deny", reason: `${reason} Under safe, what would ask is denied.`, subjects: [], granted: [] };
    }

    const asking = findings.filter((finding) => finding.verdict === "ask");
    return {
      verdict,
      // The approver must see every reason, because one answer covers them all.
      reason: verdict === "ask" ? [...new Set(asking.map((finding) => finding.reason))].join(" ") : reason,
      catastrophic,
      subjects: asking.flatMap((finding) => finding.subject ?? []),
      granted: [...pathVerdicts.flatMap(({ grants }) => grants), ...sandbox.granted],
      isUnconfined: sandbox.isUnconfined,
      realPaths: new Map(pathVerdicts.map(({ resolved }) => resolved)),
    };
  }

  /** The verdict on a shell command, as if a tool were about to run it in the workspace. */
  async checkCommand(command: string, scope: JudgeScope): Promise<Verdict> {
    const proposed = { tool: "", args: {}, intent: { effects: ["execute"] as const, command } };
    const { verdict, reason, catastrophic = false } = await this.judge(proposed, scope);
    return { verdict, reason, catastrophic };
  }

  /** The policy as a set of Deno permissions: the most that any tool's process holds without an approval. */
  permissions({ workspace, enabled, principal }: Scope): Permissions {
    return this.pathPolicy(principal.batch?.root ?? workspace).permissions(enabled);
  }

  /** The permissions of the file process. One serves all the workspaces that an owner has created. */
  filePermissions(scope: Scope): Permissions {
    if (!scope.machine.isolation?.workspaceId) return this.permissions(scope);
    return this.pathPolicy(dirname(scope.workspace)).permissions(scope.enabled);
  }

  get rules(): Rules["lists"] {
    return this.#rules.lists;
  }

  get hasRules(): boolean {
    return !this.#rules.isEmpty;
  }

  /** The paths of `approval.allow_paths`. On this machine, both as they are written and with their links followed. */
  allowedPathsAt({ workspace, remote }: MachineInfo): string[] {
    const written = [...this.#allowed.read, ...this.#allowed.write].filter((path) => path.startsWith("/"));
    return remote ? written : [...written, ...this.pathPolicy(workspace).allowedPaths];
  }

  pathPolicy(workspace: string): PathPolicy {
    return this.#pathPolicies.getOrInsertComputed(
      workspace,
      () => new PathPolicy(workspace, this.#protectedPaths, this.#allowed, this.#pathPolicies.get(dirname(workspace))),
    );
  }

  /** Searches `PATH`, but passes over what commands can write, such as a virtual environment in the workspace. */
  findTrustedProgram(name: string, workspace: string, { PATH = "" }: Environment): string | undefined {
    const pathPolicy = this.pathPolicy(workspace);
    const { home, temporaryFolder = "/tmp" } = this.#protectedPaths;
    const writable = [...pathPolicy.permissions({ safe: false }).write, home, temporaryFolder, ...SHARED_TEMPORARY];
    const isWritable = (path: string) => writable.some((folder) => isWithin(path, folder));

    return [...PATH.split(":"), ...SYSTEM_PATH.split(":")].flatMap((PATH) => findProgram(name, { PATH }) ?? [])
      .find((path) => ![path, pathPolicy.real(dirname(path)), pathPolicy.real(path)].some(isWritable));
  }

  privatePathsAt(machine: MachineInfo): string[] {
    return privatePathsAt(machine, this.#protectedPaths);
  }

  /** Drops the cached path policy of a workspace that has been removed. */
  forget(workspace: string): void {
    this.#pathPolicies.delete(workspace);
  }

  /** Stops asking about a subject. Returns the setting under `approval` that would make this permanent. */
  allow(subject: ApprovalSubject): { key: string[]; item: string } {
    if ("call" in subject) return { key: ["always_allow"], item: this.#rules.allowExactly(subject.call) };

    this.#allowed[subject.access].push(subject.path);
    this.#pathPolicies.clear();
    return { key: ["allow_paths", subject.access], item: subject.path };
  }

  #denyOthersTemporary(judged: PathVerdict, scope: JudgeScope): PathVerdict {
    const { verdict, resolved, resolved: [path, real] } = judged;
    if (verdict === "deny" || !this.temporary.isOthers(real, scope)) return judged;
    return { verdict: "deny", reason: `${path} is among another owner's temporary files.`, resolved, grants: [] };
  }

  #judgeCall(proposed: ProposedCall, pathPolicy: () => PathPolicy, onPaths: Finding[]): Finding[] {
    if (this.#rules.isEmpty) return [...onPaths];

    const spellings = callSpellings(proposed, pathPolicy());
    const ruled = this.#rules.judgeCall(spellings);
    if (!ruled) return [...onPaths];

    // An allow rule overrides a default "ask", but not a default "deny".
    const remaining = ruled.verdict === "allow" ? onPaths.filter(({ verdict }) => verdict === "deny") : onPaths;
    return [{ ...ruled, subject: { call: spellings.real[0] } }, ...remaining];
  }

  /** An allow rule must match from the call's start, because code or a request body could contain the rule's text. */
  #askUnlessAllowed(proposed: ProposedCall, reason: string, pathPolicy: PathPolicy): Finding {
    const { real: spellings, real: [call] } = callSpellings(proposed, pathPolicy);

    return this.#rules.allowsPart({ written: call, spellings, anchored: true, catastrophic: false }) ??
      { verdict: "ask", reason, subject: { call } };
  }

  async #judgeCommand(
    command: string,
    { cwd, stdin }: Intent,
    scope: JudgeScope,
    remote?: MachineInfo,
  ): Promise<Finding> {
    const { judgeCommand } = await import("./shell/judge_command.ts");
    const { workspace } = remote ?? scope;
    const homes = remote
      ? this.#homes.getOrInsertComputed(remote, () => homesAt(remote, this.#protectedPaths))
      : [{ ...this.#protectedPaths, userHome: scope.machine.isolation?.home ?? this.#protectedPaths.userHome }];
    const isWritable = remote ? undefined : (path: string) => this.#isWritable(path, scope);

    const call = stdin ? withInput(command, stdin) : command;
    const folder = cwd ?? workspace;
    const temporaryFolder = scope.machine.isolation?.temporaryFolder;
    const [first, ...rest] = homes.map(({ home: privateFolder, userHome }) =>
      judgeCommand(call, this.#rules, { cwd: folder, workspace, userHome, privateFolder, temporaryFolder, isWritable })
    );
    const verdict = strictest(first!, ...rest);
    return { ...verdict, subject: { call, folder, catastrophic: verdict.catastrophic === true } };
  }

  /** A link in the last part is not followed, since most commands that name one replace or remove the link itself. */
  #isWritable(path: string, { workspace, machine }: JudgeScope): boolean {
    const pathPolicy = this.pathPolicy(workspace);
    const real = join(pathPolicy.real(dirname(path)), basename(path));
    const isIn = (folders: readonly string[]) =>
      folders.some((folder) => isWithin(real, folder) || isWithin(path, folder));

    const temporary = [...this.temporary.rootsAt(machine), ...SHARED_TEMPORARY];
    const { userHome } = this.#protectedPaths;
    const isInHome = isIn([userHome]) && !temporary.some((folder) => isWithin(folder, userHome) && isIn([folder]));
    return isIn(pathPolicy.permissions({ safe: false }).write) || (isIn(temporary) && !isInHome);
  }
}

function allowSavedOutput(judged: PathVerdict, { principal }: JudgeScope): PathVerdict {
  const { subject, resolved, grants } = judged;
  const isOwn = principal && subject?.access === "read" && isSavedOutput(subject.path, principal);
  return isOwn ? { verdict: "allow", reason: "It reads output that was saved for it.", resolved, grants } : judged;
}

/** Joins a command and its input as one piece of shell text, because input to a shell or a database is also code. */
function withInput(command: string, stdin: string): string {
  // Bulk data is not worth parsing, so it becomes an unknown variable: feeding that to a shell asks, and feeding it to
  // `gzip` does not. The digest keeps an approval of one input from covering another.
  if (stdin.length > MAX_JUDGED_INPUT || stdin.includes("\0")) return `{ ${command}\n} <<< "$input_${sha256(stdin)}"`;

  return `{ ${command}\n} <<< ${quote(stdin)}`;
}
