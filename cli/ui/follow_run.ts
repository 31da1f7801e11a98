import type { ExecuteOptions, RunResult, Runs } from "../../mod.ts";
import { stringifyField } from "../../runtime/lib/json.ts";
import { exitStatusOf } from "../exit_status.ts";
import type { SharedFlags } from "../flags.ts";
import type { Interruption } from "../interruption.ts";
import { stderr, stdout } from "./output.ts";
import { printDisplays } from "./save_displays.ts";

type Start = (listeners: Pick<ExecuteOptions, "signal" | "onOutput">) => Promise<RunResult>;

/** Streams a run's output, or with `--json` prints only its result. Returns the exit status. */
export async function followRun(
  start: Start,
  runs: Runs,
  interruption: Interruption,
  { json }: SharedFlags,
): Promise<number> {
  const printer = json ? undefined : new RunPrinter(() => interruption.abort());
  const result = await start({ signal: interruption.signal, onOutput: printer?.print });

  if (printer) printer.finish(result, resumeCommand(result, runs));
  else stdout.json(result, { compact: true });
  return exitStatusOf(result.status);
}

/** The command that resumes a stopped run, if it can be resumed. */
function resumeCommand({ run_id, status, error_code }: RunResult, runs: Runs): string | undefined {
  if (status !== "interrupted" && error_code !== "failed" && error_code !== "outcome_unknown") return undefined;

  try {
    if (!runs.get(run_id).resumable) return undefined;
    return `talaria runs resume ${run_id}${error_code === "outcome_unknown" ? " --retry" : ""}`;
  } catch {
    // The run was rejected before it reached the journal.
    return undefined;
  }
}

/** Shows a run to a person: its output as it comes, then its error or its result. */
class RunPrinter {
  readonly #onReaderGone: () => void;
  #hasPrinted = false;
  #isReaderGone = false;
  #isStderrMidLine = false;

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
    if (stdout.write(text)) return;

    this.#isReaderGone = true;
    this.#onReaderGone();
  };

  finish(run: RunResult, resumeCommand?: string): void {
    const { status, result, result_repr, displays, error } = run;
    if (this.#isReaderGone && status === "interrupted") return;

    if (this.#isStderrMidLine && (error !== null || displays.length > 0)) stderr.line("");
    printDisplays(displays);
    if (error !== null) stderr.line(error.trimEnd());
    if (status === "awaiting_approval") stderr.line("The run awaits approval. Resume it at a terminal, or with --yes.");
    if (error?.includes("there is nobody to ask")) stderr.line("To approve it, run this at a terminal, or with --yes.");
    if (resumeCommand) stderr.line(`To go on: ${resumeCommand}`);
    if (this.#hasPrinted) return;

    if (result !== null) stdout.line(stringifyField(run, "result"));
    else if (result_repr !== null) stdout.line(result_repr);
  }
}
