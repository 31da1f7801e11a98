import type { Entry, Failure, Progress } from "../journal/entry.ts";
import type { RunIndex, RunRow } from "../journal/run_index.ts";
import { parseJson } from "../json.ts";
import type { Backend } from "../site.ts";
import type { RunResult, Script } from "./script.ts";

/** The first entry of a script's journal: all that it takes to run it again. */
export interface RunRequest {
  script: Script;
  seed: string;
  workspace: string;
  /** Where the script's files are, if that is not in the workspace on this machine. */
  remote?: { backend: Backend; address: string; workspace: string };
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

/** What the run had open that cannot be brought back, such as "a browser". */
export function outsideStateOf(run: RunRow): string | undefined {
  return (parseJson(run.progress) as Progress).outsideState;
}

/** Where a run that failed with `outcome_unknown` can be taken back to, provided that it made no new call afterwards. */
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
  /** Whether the script reached its own end. */
  readonly hasEnded: boolean;
  /** What earlier goes at the run added up to. */
  readonly totals: Pick<RunRow, "seconds" | "tool_calls">;

  /** Where the `outcome_unknown` lies that the run made no call after, if it has one. */
  readonly lastUnknown?: number;

  readonly #index: RunIndex;
  readonly #run: number;

  /** With `retakeFrom`, the script is taken back to that position, to be told something else. */
  constructor(index: RunIndex, run: RunRow, retakeFrom?: number) {
    this.#index = index;
    this.#run = run.number;
    this.totals = run;
    this.hasEnded = run.status === "success" || run.status === "error";
    this.progress = parseJson(run.progress) as Progress;
    if (retakeFrom !== undefined) this.progress.printed = this.#printedBefore(retakeFrom);

    const cancelled = new Map<number, number>();
    let wasTold = false;
    for (const { kind, call, position, data } of this.#standingEntries(retakeFrom)) {
      const recorded = this.calls.get(call);

      if (kind === "call") this.calls.set(call, { request: position, began: recorded?.began ?? false });
      if (kind === "delivery" && this.lastUnknown) wasTold ||= recorded?.outcome === this.lastUnknown;
      if (kind === "call" && !recorded && wasTold) [this.lastUnknown, wasTold] = [undefined, false];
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

  /** A retake undoes what the script was told. What tools did in the meantime stands, so that they do not do it again. */
  #standingEntries(retakeFrom = Infinity): IteratorObject<Entry> {
    const retakes = Array.from(
      this.#index.entries(this.#run, { kinds: ["retake"] }),
      ({ data, position }) => [Number(data), position],
    );
    const isRetaken = (position: number) =>
      position >= retakeFrom || retakes.some(([from = 0, to = 0]) => from <= position && position < to);
    const wasTold = ({ kind, data }: Entry) =>
      kind === "delivery" || kind === "clock" ||
      (kind === "failure" && (parseJson(data) as Failure).code === "outcome_unknown");

    return this.#index.entries(this.#run, {
      kinds: ["call", "effect", "result", "failure", "delivery", "clock"],
      clip: 0,
    })
      .filter((entry) => !(isRetaken(entry.position) && wasTold(entry)));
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
