import { ToolError } from "../lib/errors.ts";
import { parseJson, stringifyJson } from "../lib/json.ts";
import { Locks } from "../lib/locks.ts";
import type { Scope } from "../tool/scope.ts";
import type { Intent, ToolContext } from "../tool/tool.ts";
import type { Judgement, Policy, ProposedCall, Subject } from "./policy.ts";
import { type Answer, type Decision, DECISIONS, declined, type PromptHandler, type UserPrompt } from "./prompt.ts";
import type { Ownership } from "./temporary_paths.ts";

/** Where a scope keeps what was approved for its session, so that a resumed run has it too. */
export const APPROVED = "approved";

const TEMPORARY = "It uses a temporary file of its own.";

export interface Admission extends ProposedCall {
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
  /** The asker that goes to the runtime's callbacks, if there is a callback for this request. */
  callbackFor(request: UserPrompt): PromptHandler | undefined;
}

/** Leave to go ahead, with the answer to the call's own question if it had one. */
export type Admitted = Pick<ToolContext, "granted" | "realPaths" | "isProvisional" | "wasAsked" | "answer">;

/** Lets a call through if the policy allows it, or if it asks and the answer is yes. */
export class Gate {
  readonly #options: GateOptions;
  readonly #turns = new Locks();

  constructor(options: GateOptions) {
    this.#options = options;
  }

  /** Throws unless the call may go ahead. No rule and no earlier answer stands in for an answer to its question. */
  async admit(call: Admission): Promise<Admitted> {
    const approved = await this.#approve(call);

    const { ask } = call.intent;
    return ask ? { ...approved, answer: await this.#inTurn(call, () => this.#askQuestion(call, ask)) } : approved;
  }

  hasCallbackFor(request: UserPrompt): boolean {
    return this.#options.callbackFor(request) !== undefined;
  }

  /** What whoever is here says to a question that another process has put, if there is anybody. */
  async answerLocally(request: UserPrompt & { call: number }, signal: AbortSignal): Promise<Answer | undefined> {
    const { unattended, callbackFor } = this.#options;
    if (unattended && !request.catastrophic && request.question === undefined) return "once";

    const callback = callbackFor(request);
    return callback && await this.#turns.hold([callback], signal, () => callback(request, signal, request.call));
  }

  async #approve(call: Admission): Promise<Admitted> {
    const judgement = await this.#judge(call);
    call.onVerdict(judgement.verdict, judgement.reason);

    const wasAsked = judgement.verdict === "ask";
    const { granted, realPaths, isProvisional } = wasAsked
      ? await this.#inTurn(call, () => this.#askUntilApproved(call))
      : unlessDenied(judgement);
    return { granted, realPaths, isProvisional, ...wasAsked && { wasAsked } };
  }

  async #inTurn<Result>(call: Admission, ask: () => Promise<Result>): Promise<Result> {
    using _wait = call.onWait?.();
    call.scope.waitingCalls++;

    try {
      return await this.#turns.hold([call.scope.onPrompt], call.signal, ask);
    } finally {
      call.scope.waitingCalls--;
    }
  }

  /** Judges anew before and after asking: an earlier answer may cover the call, and a link may have moved meanwhile. */
  async #askUntilApproved(call: Admission): Promise<Judgement> {
    const approvedOnce: string[] = [];

    while (true) {
      const judgement = await this.#judge(call, approvedOnce);
      if (judgement.verdict !== "ask") return unlessDenied(judgement);

      const decision = await this.#askApproval(call, judgement);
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
    const owners = await Promise.all(subjects.map((subject) => this.#ownerOf(subject, call)));
    if (owners.length > 0 && !owners.includes("other")) {
      return { ...judgement, verdict: "allow", reason: TEMPORARY, isProvisional: owners.includes("free") };
    }

    if (this.#options.unattended && !catastrophic) {
      return { ...judgement, verdict: "allow", reason: `${reason} Approved, as approvals are switched off.` };
    }

    const approved = [...approvedOnce, ...approvedIn(call.scope)];
    const isApproved = (subject: Subject) =>
      [subject, ..."path" in subject ? [{ ...subject, access: "write" as const }] : []]
        .some((covering) => approved.includes(keyOf(covering)));

    const unapproved = subjects.filter((subject, index) => owners[index] === "other" && !isApproved(subject));
    if (unapproved.length > 0) return judgement;
    return { ...judgement, verdict: "allow", reason: `${reason} Approved earlier.` };
  }

  async #ownerOf(subject: Subject, { scope, usesMachine, signal }: Admission): Promise<Ownership> {
    if (!("path" in subject)) return "other";
    return await this.#options.policy.temporary.claim(scope, subject, usesMachine ? scope.machine : undefined, signal);
  }

  async #askApproval(call: Admission, { reason, catastrophic = false }: Judgement): Promise<Decision> {
    const answer = await this.#ask(call, { reason, catastrophic });
    return DECISIONS.find((decision) => decision === answer) ?? "deny";
  }

  async #askQuestion(call: Admission, { question, choices }: NonNullable<Intent["ask"]>): Promise<string> {
    const answer = await this.#ask(call, { reason: question, catastrophic: false, question, choices: [...choices] });

    if (typeof answer === "string") throw declined();
    return answer.text;
  }

  #ask(
    { id, tool, args, runId, scope, signal }: Admission,
    about: Omit<UserPrompt, "id" | "run_id" | "tool" | "arguments">,
  ): Promise<Answer> {
    // A copy, so that nothing the asker does can change the call.
    const request = {
      id: crypto.randomUUID(),
      run_id: runId,
      tool,
      arguments: parseJson(stringifyJson(args)),
      ...about,
    };

    // All runs share the callbacks, and so take turns at them.
    const callback = this.#options.callbackFor(request);
    const askCallback = callback && (() => this.#turns.hold([callback], signal, () => callback(request, signal, id)));

    return scope.onPrompt(request, signal, id, askCallback);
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
