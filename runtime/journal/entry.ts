/** The format of the journal. What a released version wrote must stay readable, so kinds and fields are only added. */

import type { ErrorCode } from "../lib/errors.ts";

export type EntryKind =
  /** The request that started the run. Always the first entry. */
  | "request"
  /** `{ tool, args }`, exactly as sent. It appears again for a call that is made again after a resume. */
  | "call"
  /** `{ verdict, reason }`. Omitted for a call that was simply allowed. */
  | "verdict"
  /** The call is about to change something. Committed before it does. */
  | "effect"
  /** The call's result, exactly as it was returned. */
  | "result"
  /** A `Failure`. */
  | "failure"
  /** The answer to this call or timer was sent to the script. Replay repeats this order. */
  | "delivery"
  /** The readings of the clock that the script has taken, in the guest's own format. */
  | "clock"
  /** `{ stream, text }`, up to the cap on output. */
  | "output"
  /** A display, whose number is in `call`. It replaces an earlier entry with that number. */
  | "display"
  /** `{ name, value }[]`: the secrets of `.env*` files that the other entries hold, so that any reader can mask them. */
  | "secrets"
  /** A prompt for which the run paused. */
  | "approval"
  /** A `ToolCall` that was handed to the run's caller. It appears again if a resumed run still waits for it. */
  | "tool_call"
  /** `{ traceparent, tracestate }`: the span under which a resumed run goes on. Present only if tracing was on. */
  | "trace"
  /** The run's result, without its displays. A run that is resumed goes on after it. */
  | "end"
  /**
   * The deliveries from the given position up to this entry are void, because the script is running that part again.
   */
  | "retake"
  /** The call reuses the one at the given position, which was made in a part that has since been run again. */
  | "reuse";

/** An SQL condition for an intact row of `entries`. SQLite has no checksums, so only this finds damage in a value. */
export const HAS_VALID_DATA = `(
  kind NOT IN
    ('request', 'call', 'verdict', 'result', 'failure', 'output', 'display', 'secrets', 'approval', 'tool_call', 'end')
  OR json_valid(data))`;

export interface Entry {
  /** Counts from 1 within a run. */
  position: number;
  /** Milliseconds since 1970. */
  at: number;
  kind: EntryKind;
  /** The id of the call or timer, or 0. */
  call: number;
  data: string;
}

export interface Failure {
  code: ErrorCode;
  message: string;
  /** The call was cancelled, so the failure says nothing about what the call would have done. */
  cancelled?: true;
}

/** A run's current state. Only the latest is kept. */
export interface Progress {
  /** How many characters of each stream have been passed on. */
  printed?: { stdout: number; stderr: number };
  /** The end of that text, if it is not yet in an entry. */
  unlogged?: { stdout: string; stderr: string };
  /** A digest of each display so far. */
  displays?: string[];
  /** The state of the run's scope. */
  state?: [string, unknown][];
  /** Describes the scope's other state, which cannot be saved and is lost with the scope. */
  outsideState?: string;
  /** The run is on the native engine, whether it asked for that or not. */
  isNative?: true;
  /** The run has a folder of its own, at `Journal.folderOf`. */
  hasFiles?: true;
  /** The paths whose latest operation failed. `code` is an errno, such as `ENOENT`. */
  fileErrors?: { path: string; operation: string; code: string; reason?: string }[];
  /** How many file operations the run had made when it was last told of an unknown outcome. */
  checkpoint?: number;
  /** The run is waiting, and would lose nothing with its process. */
  isRestorable?: true;
  /** When a run that is waiting for tool results ends, if none has come. */
  waitsUntil?: number;
  /** The run ended because a process was killed, and not through a fault of the script. */
  crash?: "resumable" | "needs retry";
}
