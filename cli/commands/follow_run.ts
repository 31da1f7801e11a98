import type { ExecuteOptions, RunResult, Runs } from "../../mod.ts";
import { exitStatusOf } from "../exit_status.ts";
import type { Interruption } from "../interruption.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { stdout } from "../ui/output.ts";
import { RunPrinter } from "../ui/run_printer.ts";

type Start = (listeners: Pick<ExecuteOptions, "signal" | "onOutput">) => Promise<RunResult>;

/** Shows a run as it goes, or with `--json` its result alone, and gives the exit status. */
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

/** The command that takes a stopped run up again, if one can. */
function resumeCommand({ run_id, status, error_code }: RunResult, runs: Runs): string | undefined {
  if (status !== "interrupted" && error_code !== "failed" && error_code !== "outcome_unknown") return undefined;

  try {
    if (!runs.get(run_id).resumable) return undefined;
    return `talaria runs resume ${run_id}${error_code === "outcome_unknown" ? " --retry" : ""}`;
  } catch {
    // It was turned away before it was in the journal.
    return undefined;
  }
}
