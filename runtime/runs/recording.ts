import type { Entry, Failure, Progress } from "../journal/entry.ts";
import { isWaiting, type RunIndex, type RunRow } from "../journal/run_index.ts";
import { parseJson } from "../lib/json.ts";
import { FIRST_FILE_ACCESS_ID } from "../policy/file_access.ts";
import type { CallerTool } from "../tool/caller_tools.ts";
import type { PackagePlan } from "./packages/needs.ts";
import type { RunResult, Script } from "./script.ts";

/** The first entry in a script's journal. It has everything needed to run the script again. */
export interface RunRequest {
  script: Script;
  /** The real path of the script's file, if it has one on the machine where it runs. */
  script_path?: string;
  /** Whether the script has a stdin to ask for. Otherwise that is empty. */
  has_stdin?: boolean;
  seed: string;
  workspace: string;
  /** Where the script's files are, if they are not on the host. */
  remote?: { backend: string; address: string; workspace: string };
  /** What `~` stands for. */
  home: string;
  /** The local time zone, as a value of `TZ`. Absent in the runs of earlier releases, which had the machine's. */
  time_zone?: string;
  /** Where `tempfile` makes its folder; null if the run cannot write files. Absent if its files are not tracked. */
  temporary_folder?: string | null;
  /** A list that selects the tools that the run had. */
  toolsets: string[];
  /** The tools that the run's caller has declared, if there are any. */
  caller_tools?: CallerTool[];
  max_parallel_calls: number;
  /** Only Python runs have it. Without it, a run gets only the configured packages. */
  package_plan?: PackagePlan;
  /** See `Job`. */
  scoring?: string;
  /** Whether the run waits in the journal for an approval, rather than prompting directly. */
  suspends: boolean;
  /** For a run that is not a script: the error message for an attempt to resume or replay it. */
  not_repeatable_reason?: string;
}

export const RETRY_HINT = "resume the run with retry";

export interface RecordedCall {
  /** The positions of its entries: when it was first made, last made and answered. Their data is read on demand. */
  first: number;
  request: number;
  outcome?: number;
  /** Whether an effect was started. */
  began: boolean;
}

export function readRequest(index: RunIndex, run: RunRow): RunRequest {
  return parseJson(index.entry(run.number, 1).data, { envelope: 2 }) as RunRequest;
}

/** The script of a run, with the engine that was chosen for it. */
export function scriptAsRun(index: RunIndex, run: RunRow): Script {
  const { script } = readRequest(index, run);
  return progressOf(run).isNative ? { ...script, engine: "native" } : script;
}

export function progressOf(run: RunRow): Progress {
  return parseJson(run.progress) as Progress;
}

/** For a run that ended with `outcome_unknown`: the position to rewind it to. A rewind is called a retake. */
function retakePoint(index: RunIndex, run: RunRow): number | undefined {
  if (run.status !== "error" || progressOf(run).crash) return undefined;

  // The script may have wrapped the error in another, as a task group does.
  const { error, error_code } = parseJson(index.lastEntry(run.number).data, { envelope: 1 }) as RunResult;
  return error_code === "outcome_unknown" || error?.includes(RETRY_HINT)
    ? new Recording(index, run).lastUnknown
    : undefined;
}

/** What a run has done so far, as read from the journal for a replay or a resume. */
export class Recording {
  readonly calls: Map<number, RecordedCall> = new Map();
  /** The ids of calls and timers, in the order in which the script got their answers. */
  readonly deliveries: number[] = [];
  readonly clock: string[] = [];
  readonly progress: Progress;
  /** Whether the script reached its own end. */
  readonly hasEnded: boolean;
  /** The totals of the earlier attempts. */
  readonly totals: Pick<RunRow, "seconds" | "tool_calls">;

  /** The position of the latest `outcome_unknown`, or of the first among concurrent calls. */
  readonly lastUnknown?: number;
  /** Whether the script is being rewound to `lastUnknown`. */
  readonly isRetake: boolean;
  /**
   * Calls with side effects that the script made after that error. After a retake, it may make them under other ids.
   */
  readonly leftovers: RecordedCall[] = [];

  readonly #index: RunIndex;
  readonly #run: number;

  /** With `retakeFrom`, what the script was told after that position is left out. */
  constructor(index: RunIndex, run: RunRow, retakeFrom?: number) {
    this.#index = index;
    this.#run = run.number;
    this.totals = run;
    this.progress = progressOf(run);
    this.hasEnded = (run.status === "success" || run.status === "error") && !this.progress.crash;
    this.isRetake = retakeFrom !== undefined;
    if (retakeFrom !== undefined) this.progress.printed = this.#printedBefore(retakeFrom);

    const cancelled = new Map<number, number>();
    const reused = new Set<number>();
    let retaken = { start: 0, wasTold: false, unknown: new Set<number>(), calls: new Map<number, RecordedCall>() };

    for (const { kind, call, position, data, retakenFrom } of this.#entries(retakeFrom)) {
      if (retakenFrom !== retaken.start) {
        retaken = { start: retakenFrom, wasTold: false, unknown: new Set(), calls: new Map() };
      }
      const recorded = this.calls.get(call) ?? retaken.calls.get(call);
      const failure = kind === "failure" ? parseJson(data) as Failure : undefined;

      // A retake discards what the script was told. What tools did is kept, so that they do not do it again.
      if (retakenFrom > 0 && failure?.code === "outcome_unknown") retaken.unknown.add(call);
      if (retakenFrom > 0 && kind === "delivery") retaken.wasTold ||= retaken.unknown.has(call);
      if (retakenFrom > 0 && (kind === "delivery" || kind === "clock" || failure?.code === "outcome_unknown")) continue;

      if (kind === "call" && recorded) recorded.request = position;
      if (kind === "call" && !recorded) {
        const made = { first: position, request: position, began: false };
        (retaken.wasTold ? retaken.calls : this.calls).set(call, made);
        if (retaken.wasTold) this.leftovers.push(made);
      }
      if (kind === "clock") this.clock.push(data);
      if (kind === "delivery") this.deliveries.push(call);
      if (kind === "reuse") reused.add(Number(data));
      if (!recorded) continue;

      if (kind === "effect") recorded.began = true;
      if (kind === "result") recorded.outcome = position;
      // Being cancelled is a call's outcome only if the script was told so.
      if (kind === "delivery") recorded.outcome ??= cancelled.get(call);

      if (failure?.cancelled) cancelled.set(call, position);
      else if (failure) recorded.outcome = position;
      if (failure?.code === "outcome_unknown" && recorded.first > (this.lastUnknown ?? 0)) this.lastUnknown = position;
    }
    this.leftovers = this.leftovers.filter(({ first, began, outcome }) => began && outcome && !reused.has(first));
  }

  /** Whether the script has yet to do anything, as when the run stopped to ask about its packages. */
  get isEmpty(): boolean {
    const { hasFiles, printed } = this.progress;
    const steps = this.calls.size + this.deliveries.length + this.clock.length;
    return steps === 0 && !hasFiles && !printed?.stdout && !printed?.stderr;
  }

  read(position: number): { kind: string; data: string } {
    return this.#index.entry(this.#run, position);
  }

  /**
   * `retakenFrom` is the start of the retaken range that has the entry, or 0. File verdicts are left out, because the
   * record of files has them.
   */
  #entries(retakeFrom?: number): IteratorObject<Entry & { retakenFrom: number }> {
    const retakes = Array.from(
      this.#index.entries(this.#run, { kinds: ["retake"] }),
      ({ data, position }) => ({ from: Number(data), to: position }),
    );
    if (retakeFrom !== undefined) retakes.push({ from: retakeFrom, to: Infinity });

    const kinds = ["call", "effect", "result", "failure", "delivery", "clock", "reuse"] as const;
    return this.#index.entries(this.#run, { kinds, clip: 0 }).filter(({ call }) => call < FIRST_FILE_ACCESS_ID).map(
      (entry) => {
        const part = retakes.find(({ from, to }) => from <= entry.position && entry.position < to);
        return { ...entry, retakenFrom: part?.from ?? 0 };
      },
    );
  }

  #printedBefore(position: number): Progress["printed"] {
    const printed = { stdout: 0, stderr: 0 };

    for (const entry of this.#index.entries(this.#run, { kinds: ["output"] })) {
      if (entry.position >= position) break;

      const { stream, text } = JSON.parse(entry.data) as { stream: keyof typeof printed; text: string };
      printed[stream] += text.length;
    }
    return printed;
  }
}

interface Resumption {
  /** Why it cannot be resumed, if it cannot. */
  obstacle?: string;
  needsRetry?: boolean;
  /** The journal position to rewind the script to, so that the call there can be made again. */
  retakeFrom?: number;
}

/** Whether a stopped run with a replayable script can be resumed, and how. */
export function resumption(index: RunIndex, run: RunRow): Resumption {
  const { outsideState, hasFiles, crash } = progressOf(run);

  if (outsideState) {
    return { obstacle: `The run had ${outsideState} open, whose state is not in the journal. Start a new run.` };
  }
  if (hasFiles && run.status !== "success" && readRequest(index, run).script.atomic) {
    return { obstacle: "The run was atomic, so its changes were undone when it stopped. Start a new run." };
  }
  if (run.status === "interrupted" || isWaiting(run.status)) return {};
  if (run.status === "error" && crash) return { needsRetry: crash === "needs retry" };

  const retakeFrom = retakePoint(index, run);
  if (retakeFrom !== undefined) return { needsRetry: true, retakeFrom };
  return { obstacle: `The run has ended with ${run.status}, so there is nothing to resume. Start a new run.` };
}
