import type { ExecuteOptions, RunDetail, RunResult, Runs } from "../../mod.ts";
import { unlessThrown } from "../../runtime/lib/errors.ts";
import { stringifyField } from "../../runtime/lib/json.ts";
import { INTERRUPTED } from "../../runtime/runs/script.ts";
import { exitStatusOf } from "../exit_status.ts";
import type { SharedFlags } from "../flags.ts";
import type { Interruption } from "../interruption.ts";
import { stderr, stdout, warn } from "./output.ts";
import { printDisplays } from "./save_displays.ts";

type Start = (listeners: Pick<ExecuteOptions, "signal" | "onOutput">) => Promise<RunResult>;

/** Streams a run's output, or with `--json` prints only its result. Returns the exit status. */
export async function followRun(
  start: Start,
  runs: Runs,
  interruption: Interruption,
  { json, yes }: SharedFlags,
): Promise<number> {
  const printer = json ? undefined : new RunPrinter(() => interruption.abort());
  const result = await start({ signal: interruption.signal, onOutput: printer?.print });

  if (printer) printer.finish(result, nextSteps(result, runs, yes || stderr.isTerminal));
  else stdout.json(result, { compact: true });
  return exitStatusOf(result.status);
}

/** What the user can do about a run that did not succeed. */
function nextSteps({ run_id, status, error_code }: RunResult, runs: Runs, canApprove: boolean): string[] {
  if (status === "awaiting_approval") return ["The run awaits approval. Resume it at a terminal, or with --yes."];
  if (status === "awaiting_tool_results") return ["The run awaits results from the tools of the program that sent it."];

  // A run may have been rejected before it reached the journal.
  const run = status === "success" ? undefined : unlessThrown(() => runs.get(run_id));
  if (!run) return [];

  const isResumable = run.resumable &&
    (status === "interrupted" || error_code === "failed" || error_code === "outcome_unknown");
  const retry = error_code === "outcome_unknown" ? " --retry" : "";
  return [
    ...!canApprove && lackedApproval(run) ? ["To approve it, run this at a terminal, or with --yes."] : [],
    ...isResumable ? [`To go on: talaria runs resume ${run_id}${retry}`] : [],
  ];
}

/** A call whose prompt got no answer keeps the verdict `ask`. A native script may be denied before it makes any. */
function lackedApproval({ calls, error_code }: RunDetail): boolean {
  if (calls.length === 0) return error_code === "denied";
  return calls.some(({ verdict, error }) => verdict === "ask" && error?.code === "denied");
}

const REPLACED_BYTES = "The output has U+FFFD, which takes the place of bytes that are not UTF-8. " +
  "A script's stdout carries only text, so have it write binary data to a file.";

/** Shows a run to a person: its output as it comes, then its error or its result. */
class RunPrinter {
  readonly #onReaderGone: () => void;
  #hasPrinted = false;
  #isReaderGone = false;
  #isStderrMidLine = false;
  #hasReplacedBytes = false;

  constructor(onReaderGone: () => void) {
    this.#onReaderGone = onReaderGone;
  }

  readonly print = (text: string, stream: "stdout" | "stderr"): void => {
    if (text === "") return;

    if (stream === "stderr") {
      stderr.write(text);
      this.#isStderrMidLine = !text.endsWith("\n");
      return;
    }

    this.#hasPrinted = true;
    this.#hasReplacedBytes ||= text.includes("\uFFFD");
    if (stdout.write(text)) return;

    this.#isReaderGone = true;
    this.#onReaderGone();
  };

  finish(run: RunResult, nextSteps: readonly string[]): void {
    const { status, result, result_repr, displays, error } = run;
    // The error is worth showing if it says more, as that an atomic run was undone.
    if (this.#isReaderGone && status === "interrupted" && error === INTERRUPTED.error) return;

    const mayBeDamaged = this.#hasReplacedBytes && !stdout.isTerminal;
    if (this.#isStderrMidLine && (error !== null || displays.length > 0 || mayBeDamaged)) stderr.line("");
    if (mayBeDamaged) warn(REPLACED_BYTES);
    printDisplays(displays);
    if (error !== null) stderr.line(error.trimEnd());
    for (const step of nextSteps) stderr.line(step);
    if (this.#hasPrinted) return;

    if (result !== null) stdout.line(stringifyField(run, "result"));
    else if (result_repr !== null) stdout.line(result_repr);
  }
}
