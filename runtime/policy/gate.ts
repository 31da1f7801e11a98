import { parseJson, stringifyJson } from "../json.ts";
import { Locks } from "../locks.ts";
import type { Scope } from "../scope.ts";
import { ToolError } from "../tool_error.ts";
import { type Decision, DECISIONS } from "./asker.ts";
import type { Judgement, Policy, Proposal, Subject } from "./policy.ts";

/** Where a scope keeps what was approved for its session, so that a resumed run has it too. */
export const APPROVED = "approved";

export interface Admission extends Proposal {
  scope: Scope;
  runId: string;
  /** The id of the call within its run. */
  id: number;
  signal: AbortSignal;
  /** Called when the call starts to wait for an answer. The result is disposed of when the wait is over. */
  onWait?(): Disposable;
  /** Take an answer of "once" as one of "session". */
  onceIsForScope?: boolean;
  /** Told the verdict, and then each decision. */
  onVerdict(verdict: Judgement["verdict"] | Decision, reason: string): void;
}

interface GateOptions {
  policy: Policy;
  /** Approve whatever would ask, short of a catastrophe. */
  unattended: boolean;
  /** Makes an answer of "always" last. */
  remember(subject: Subject): Promise<void>;
}

/** Lets a call through if the policy allows it, or if it asks and the answer is yes. */
export class Gate {
  readonly #options: GateOptions;
  readonly #turns = new Locks();

  constructor(options: GateOptions) {
    this.#options = options;
  }

  /** Throws `denied`, or gives the judgement under which the call may go ahead. */
  async admit(call: Admission): Promise<Judgement> {
    const judgement = await this.#judge(call);
    call.onVerdict(judgement.verdict, judgement.reason);
    if (judgement.verdict !== "ask") return unlessDenied(judgement);

    using _wait = call.onWait?.();
    return await this.#turns.hold([call.scope.asker], call.signal, () => this.#askInTurn(call));
  }

  /** Judges anew before and after asking: an earlier answer may cover the call, and a link may have moved meanwhile. */
  async #askInTurn(call: Admission): Promise<Judgement> {
    const approvedOnce: string[] = [];

    while (true) {
      const judgement = await this.#judge(call, approvedOnce);
      if (judgement.verdict !== "ask") return unlessDenied(judgement);

      const decision = await this.#ask(call, judgement);
      call.onVerdict(decision, judgement.reason);
      if (decision === "deny") {
        throw new ToolError("denied", `${judgement.reason} Approval was refused. Do not try it another way.`);
      }

      const keys = judgement.subjects.map(keyOf);
      if (decision === "once" && !call.onceIsForScope) approvedOnce.push(...keys);
      else call.scope.state.set(APPROVED, [...approvedIn(call.scope), ...keys]);

      for (const subject of decision === "always" ? judgement.subjects : []) await this.#options.remember(subject);
    }
  }

  async #judge(call: Admission, approvedOnce: readonly string[] = []): Promise<Judgement> {
    const judgement = await this.#options.policy.judge(call, call.scope);
    if (judgement.verdict !== "ask") return judgement;

    const { reason, catastrophic, subjects } = judgement;
    if (this.#options.unattended && !catastrophic) {
      return { ...judgement, verdict: "allow", reason: `${reason} Approved, as approvals are switched off.` };
    }

    const approved = [...approvedOnce, ...approvedIn(call.scope)];
    if (!subjects.every((subject) => approved.includes(keyOf(subject)))) return judgement;
    return { ...judgement, verdict: "allow", reason: `${reason} Approved earlier.` };
  }

  async #ask(
    { id, tool, args, runId, scope, signal }: Admission,
    { reason, catastrophic = false }: Judgement,
  ): Promise<Decision> {
    // A copy, so that nothing the asker does can change the call.
    const request = {
      id: crypto.randomUUID(),
      run_id: runId,
      tool,
      arguments: parseJson(stringifyJson(args)),
      reason,
      catastrophic,
    };

    const answer = await scope.asker(request, signal, id);
    return DECISIONS.includes(answer) ? answer : "deny";
  }
}

function unlessDenied(judgement: Judgement): Judgement {
  if (judgement.verdict === "deny") throw new ToolError("denied", judgement.reason);
  return judgement;
}

function keyOf(subject: Subject): string {
  return stringifyJson(subject);
}

function approvedIn(scope: Scope): string[] {
  return scope.state.get(APPROVED) as string[] | undefined ?? [];
}
