import { dirname } from "node:path";
import { sha256 } from "../lib/hash.ts";
import { isLoopback } from "../lib/net.ts";
import { quote } from "../lib/shell.ts";
import type { Permissions } from "../process/permissions.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import type { Scope } from "../tool/scope.ts";
import { changesTheWorld, type Intent, type PathAccess } from "../tool/tool.ts";
import { callSpellings } from "./call_spellings.ts";
import { type AllowedPaths, PathPolicy, type ProtectedPaths } from "./path_policy.ts";
import { homesAt, privatePathsAt, remotePathPolicy } from "./remote_path_policy.ts";
import type { Rules } from "./rules.ts";
import { TemporaryPaths } from "./temporary_paths.ts";
import { strictest, type Verdict } from "./verdict.ts";

/** A call, as far as the policy is concerned. */
export interface ProposedCall {
  tool: string;
  /** Validated, under the schema's own names, without defaults. */
  args: unknown;
  intent: Intent;
  /** Whether its paths and its command are those of the scope's site, and not of this machine. */
  usesMachine?: boolean;
  signal?: AbortSignal;
}

/** What an approval applies to, and so what an answer of "session" or "always" remembers. */
export type Subject = { call: string; folder?: string; catastrophic?: boolean } | PathAccess;

export interface Judgement extends Verdict {
  /** What needs approval, if the verdict is to ask. */
  subjects: Subject[];
  /** The paths that the call's process needs beyond the standing permissions. */
  granted: PathAccess[];
  /** Where each of its absolute paths leads. */
  realPaths?: Map<string, string>;
  /** Whether it is allowed only because nothing is at its path yet. */
  isProvisional?: boolean;
}

type Place = Pick<Scope, "workspace" | "machine" | "enabled">;
type Finding = Verdict & { subject?: Subject };

const MAX_JUDGED_INPUT = 100_000;

const OPAQUE = "It runs code outside the sandbox, with the user's own rights, and no rule can see what that does.";

const NOTHING_AGAINST: Finding = { verdict: "allow", reason: "No rule is against it." };

/** Judges a call by what it intends, the operator's rules and the defaults. It asks nobody. */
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

  async judge(proposal: ProposedCall, place: Place): Promise<Judgement> {
    const { intent: { effects, command, opaque, sendsTo, paths = [] } } = proposal;
    const { safe } = place.enabled;

    const machine = proposal.usesMachine && place.machine.remote ? place.machine : undefined;
    const needsPathPolicy = paths.length > 0 || (command === undefined && this.hasRules);
    const remote = machine && needsPathPolicy ? await this.#remotePathPolicy(machine, proposal) : undefined;
    const pathPolicy = () => remote ?? this.pathPolicy(place.workspace);

    const pathVerdicts = paths.map((path) => pathPolicy().judge(path));
    const findings = command === undefined
      ? this.#judgeCall(proposal, pathPolicy, pathVerdicts)
      : [await this.#judgeCommand(command, proposal.intent, place, machine), ...pathVerdicts];

    for (const implied of proposal.intent.implies ?? []) {
      const ruled = this.#judgeCall({ ...implied, intent: proposal.intent }, pathPolicy, []);
      findings.push(...ruled.filter(({ verdict }) => verdict !== "allow"));
    }

    if (opaque && !place.machine.remote?.isContained) findings.push(this.#askAbout(proposal, OPAQUE, pathPolicy()));

    const { host, hostname } = sendsTo ? new URL(sendsTo) : {};
    if (hostname && !isLoopback(hostname)) {
      findings.push(
        this.#askAbout(proposal, `It sends data to ${host}, and may change something there.`, pathPolicy()),
      );
    }

    if (safe && changesTheWorld(effects)) {
      findings.push({ verdict: "deny", reason: "Nothing writes or executes under safe." });
    }

    const { verdict, reason, catastrophic } = strictest(findings[0] ?? NOTHING_AGAINST, ...findings);
    if (verdict === "ask" && safe) {
      return { verdict: "deny", reason: `${reason} Under safe, what would ask is denied.`, subjects: [], granted: [] };
    }

    const asking = findings.filter((finding) => finding.verdict === "ask");
    return {
      verdict,
      // Whoever approves must hear of everything that they approve.
      reason: verdict === "ask" ? [...new Set(asking.map((finding) => finding.reason))].join(" ") : reason,
      catastrophic,
      subjects: asking.flatMap((finding) => finding.subject ?? []),
      granted: pathVerdicts.flatMap(({ grants }) => grants),
      realPaths: new Map(pathVerdicts.map(({ resolved }) => resolved)),
    };
  }

  /** The verdict on a shell command, as if a tool were about to run it in the workspace. */
  async checkCommand(command: string, place: Place): Promise<Verdict> {
    const proposal = { tool: "", args: {}, intent: { effects: ["execute"] as const, command } };
    const { verdict, reason, catastrophic = false } = await this.judge(proposal, place);
    return { verdict, reason, catastrophic };
  }

  /** The policy as a set of Deno permissions: the most that any tool's process holds without an approval. */
  permissions({ workspace, enabled, principal }: Scope): Permissions {
    return this.pathPolicy(principal.enclosure ?? workspace).permissions(enabled);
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

  privatePathsAt(machine: MachineInfo): string[] {
    return privatePathsAt(machine, this.#protectedPaths);
  }

  /** Lets go of what it knows of a workspace that is gone. */
  forget(workspace: string): void {
    this.#pathPolicies.delete(workspace);
  }

  /** Stops asking about a subject, and gives the setting under `approval` that would make that last. */
  allow(subject: Subject): { key: string[]; item: string } {
    if ("call" in subject) return { key: ["always_allow"], item: this.#rules.allowExactly(subject.call) };

    this.#allowed[subject.access].push(subject.path);
    this.#pathPolicies.clear();
    return { key: ["allow_paths", subject.access], item: subject.path };
  }

  #remotePathPolicy(
    machine: MachineInfo,
    { intent, signal = new AbortController().signal }: ProposedCall,
  ): Promise<PathPolicy> {
    return remotePathPolicy(
      machine,
      intent.paths ?? [],
      { local: this.#protectedPaths, allowed: this.#allowed },
      signal,
    );
  }

  #judgeCall(proposal: ProposedCall, pathPolicy: () => PathPolicy, onPaths: Finding[]): Finding[] {
    if (this.#rules.isEmpty) return [...onPaths];

    const spellings = callSpellings(proposal, pathPolicy());
    const ruled = this.#rules.judgeCall(spellings);
    if (!ruled) return [...onPaths];

    // An allow rule lifts the defaults' questions, but not their refusals.
    const standing = ruled.verdict === "allow" ? onPaths.filter(({ verdict }) => verdict === "deny") : onPaths;
    return [{ ...ruled, subject: { call: spellings.real[0] } }, ...standing];
  }

  /** Code or a body could quote what an allow rule looks for, so a rule counts only if it matches from the call's start. */
  #askAbout(proposal: ProposedCall, reason: string, pathPolicy: PathPolicy): Finding {
    const { real: spellings, real: [call] } = callSpellings(proposal, pathPolicy);

    return this.#rules.allowsPart({ written: call, spellings, anchored: true, catastrophic: false }) ??
      { verdict: "ask", reason, subject: { call } };
  }

  async #judgeCommand(command: string, { cwd, stdin }: Intent, place: Place, remote?: MachineInfo): Promise<Finding> {
    const { judgeCommand } = await import("./shell/judge_command.ts");
    const { workspace } = remote ?? place;
    const homes = remote
      ? this.#homes.getOrInsertComputed(remote, () => homesAt(remote, this.#protectedPaths))
      : [this.#protectedPaths];

    const call = stdin ? withInput(command, stdin) : command;
    const folder = cwd ?? workspace;
    const [first, ...rest] = homes.map(({ home: privateFolder, userHome }) =>
      judgeCommand(call, this.#rules, { cwd: folder, workspace, userHome, privateFolder })
    );
    const verdict = strictest(first!, ...rest);
    return { ...verdict, subject: { call, folder, catastrophic: verdict.catastrophic === true } };
  }
}

/** A command and its input as one piece of shell text, since input to a shell or to a database is more commands. */
function withInput(command: string, stdin: string): string {
  // Bulk data is not worth parsing. As text that cannot be known, it makes a shell ask, and leaves `gzip` alone.
  // The digest keeps an approval of one input from covering another.
  if (stdin.length > MAX_JUDGED_INPUT || stdin.includes("\0")) return `{ ${command}\n} <<< "$input_${sha256(stdin)}"`;

  return `{ ${command}\n} <<< ${quote(stdin)}`;
}
