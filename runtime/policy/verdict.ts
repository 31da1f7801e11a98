import type { Intent, PathAccess } from "../tool/tool.ts";

export interface Verdict {
  verdict: "allow" | "ask" | "deny";
  /** One sentence for the person who is asked, or for the model whose call is denied. */
  reason: string;
  /** The call could wipe a disk, the root or a home directory. Only a person can approve it, never `--yes`. */
  catastrophic?: boolean;
}

const STRICTNESS = { allow: 0, ask: 1, deny: 2 };

/** Returns the strictest verdict, or the first of several that are equally strict. */
export function strictest(first: Verdict, ...rest: Verdict[]): Verdict {
  const rank = ({ verdict, catastrophic }: Verdict) => 2 * STRICTNESS[verdict] + Number(catastrophic === true);
  return rest.reduce((worst, part) => rank(part) > rank(worst) ? part : worst, first);
}

/** Cuts only between words, because secrets are masked later and half of one would not be recognised. */
export function shorten(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;

  const lastBreak = text.slice(0, maxLength + 1).search(/\s\S*$/);
  return `${text.slice(0, lastBreak + 1)}…`;
}

/** A rule that could deny a file operation, or make it ask. */
export interface FileRule {
  verdict: "ask" | "deny";
  /** The rule and its list, as a phrase. */
  name: string;
}

/** The parts of a call that the policy looks at. */
export interface ProposedCall {
  tool: string;
  /** The validated arguments, under the schema's own names and without defaults. */
  args: unknown;
  intent: Intent;
  /** Whether its paths and command refer to the scope's machine rather than to the host. */
  usesMachine?: boolean;
  signal?: AbortSignal;
}

/** What an approval applies to, and so what an answer of "session" or "always" remembers. */
export type ApprovalSubject =
  | { call: string; folder?: string; catastrophic?: boolean; sandbox?: "leaves" | "missing" }
  | PathAccess;

export interface CommandVerdict extends Verdict {
  /** What the parts that ask cannot do without: a folder to write in, or to run outside the OS sandbox altogether. */
  needs?: ("all" | { folder: string })[];
}

/** One of the verdicts that together decide a call. */
export type Finding = CommandVerdict & { subject?: ApprovalSubject };
