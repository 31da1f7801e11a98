import { messageOf, ToolError } from "../tool_error.ts";
import { untilAborted } from "../until_aborted.ts";

export const DECISIONS = ["once", "session", "always", "deny"] as const;

/** `session` holds for the rest of the scope. `always` is saved to the config. */
export type Decision = typeof DECISIONS[number];

export interface ApprovalRequest {
  id: string;
  run_id: string;
  tool: string;
  arguments: unknown;
  reason: string;
  /** The call could wipe a disk, the root or a home directory. Let only a person approve it. */
  catastrophic: boolean;
}

/** `signal` aborts when the answer is no longer wanted. Any answer but the four decisions means deny. */
export type Approve = (request: ApprovalRequest, context: { signal: AbortSignal }) => Decision | Promise<Decision>;

export interface Clarification {
  id: string;
  run_id: string;
  question: string;
  /** Answers to offer. Any other text will do too. */
  choices: string[];
}

/** Answers a question of the `clarify` tool. `signal` aborts when the answer is no longer wanted. */
export type Clarify = (request: Clarification, context: { signal: AbortSignal }) => string | Promise<string>;

/** Puts a question to whoever answers for a scope, which asks one at a time. It throws `denied` if there is no answer. */
export type Asker = (request: ApprovalRequest, signal: AbortSignal, call: number) => Promise<Decision>;

/** Asks a person, or a callback, that is there now. */
export function liveAsker(approve: Approve | undefined, timeoutSeconds: number): Asker {
  return async (request, cancelled) => {
    if (!approve) {
      const wayOut = "Run it where someone can answer, or allow it under approval in the config.";
      throw new ToolError("denied", `${request.reason} That needs approval, and there is nobody to ask. ${wayOut}`);
    }

    const overdue = new AbortController();
    const lapse = new ToolError("denied", `${request.reason} No approval came within ${timeoutSeconds} s.`);
    const timer = setTimeout(() => overdue.abort(lapse), timeoutSeconds * 1000);
    const signal = AbortSignal.any([cancelled, overdue.signal]);

    try {
      return await untilAborted(
        Promise.try(approve, request, { signal }).catch((cause) => {
          throw new ToolError("denied", `${request.reason} Asking for approval failed: ${messageOf(cause)}`, { cause });
        }),
        signal,
      );
    } finally {
      clearTimeout(timer);
    }
  };
}
