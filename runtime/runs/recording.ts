import type { Failure, Progress } from "../journal/entry.ts";
import type { RunIndex, RunRow } from "../journal/run_index.ts";
import { parseJson } from "../json.ts";
import type { RunResult, Script } from "./script.ts";

/** The first entry of a script's journal: all that it takes to run it again. */
export interface RunRequest {
  script: Script;
  seed: string;
  workspace: string;
  /** What `~` stands for. */
  home: string;
  /** A list that selects the tools that the run had. */
  toolsets: string[];
  max_parallel_calls: number;
  /** Whether the run stops for an approval, rather than asking someone who is there. */
  suspends: boolean;
}

export interface RecordedCall {
  /** The positions of its entries. Their data is read only when it is needed. */
  request: number;
  outcome?: number;
  /** Whether an effect was started. */
  began: boolean;
}

export function readRequest(index: RunIndex, run: RunRow): RunRequest {
  return parseJson(index.entry(run.number, 1).data, { envelope: 2 }) as RunRequest;
}

/** Where a run that failed with `outcome_unknown` can be taken back to, provided that it made no call afterwards. */
export function retakePoint(index: RunIndex, run: RunRow): number | undefined {
  const last = run.status === "error" ? index.lastEntry(run.number) : undefined;
  const result = last && parseJson(last.data, { envelope: 1 }) as RunResult;

  return result?.error_code === "outcome_unknown" ? new Recording(index, run).lastUnknown : undefined;
}

/** What a run has done so far, as far as running it again is concerned. */
export class Recording {
  readonly calls: Map<number, RecordedCall> = new Map();
  /** The ids of calls and timers, in the order in which the script got their answers. */
  readonly deliveries: number[] = [];
  readonly clock: string[] = [];
  readonly progress: Progress;
  /** What earlier goes at the run added up to. */
  readonly totals: Pick<RunRow, "seconds" | "tool_calls">;

  /** Where the `outcome_unknown` lies that the run made no call after, if it has one. */
  readonly lastUnknown?: number;

  readonly #index: RunIndex;
  readonly #run: number;

  /** With `until`, the entries from that position on are left out. */
  constructor(index: RunIndex, run: RunRow, until = Infinity) {
    this.#index = index;
    this.#run = run.number;
    this.totals = run;
    this.progress = parseJson(run.progress) as Progress;

    const cancelled = new Map<number, number>();
    for (const { kind, call, position, data } of this.#standingEntries().filter(({ position }) => position < until)) {
      const recorded = this.calls.get(call);

      if (kind === "call") this.calls.set(call, { request: position, began: recorded?.began ?? false });
      if (kind === "call" || kind === "effect") this.lastUnknown = undefined;
      if (kind === "clock") this.clock.push(data);
      if (kind === "delivery") this.deliveries.push(call);
      if (!recorded) continue;

      if (kind === "effect") recorded.began = true;
      if (kind === "result") recorded.outcome = position;
      // Being cancelled is a call's outcome only if the script was told so.
      if (kind === "delivery") recorded.outcome ??= cancelled.get(call);
      if (kind !== "failure") continue;

      const failure = parseJson(data) as Failure;
      if (failure.cancelled) cancelled.set(call, position);
      else recorded.outcome = position;
      if (failure.code === "outcome_unknown") this.lastUnknown ??= position;
    }
  }

  read(position: number): { kind: string; data: string } {
    return this.#index.entry(this.#run, position);
  }

  #standingEntries() {
    const retakes = [...this.#index.entries(this.#run, { kinds: ["retake"] })];

    return this.#index.entries(this.#run, { kinds: ["call", "effect", "result", "failure", "delivery", "clock"] })
      .filter(({ position }) =>
        !retakes.some((retake) => Number(retake.data) <= position && position < retake.position)
      );
  }
}
