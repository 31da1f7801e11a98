import type { ExecuteOptions, RunResult } from "../mod.ts";
import { exitStatusOf } from "./exit_status.ts";
import type { Interruption } from "./interruption.ts";
import { stdout } from "./output.ts";
import { RunPrinter } from "./run_printer.ts";
import type { SharedFlags } from "./shared_flags.ts";

type Start = (listeners: Pick<ExecuteOptions, "signal" | "onOutput">) => Promise<RunResult>;

/** Shows a run as it goes, or with `--json` its result alone, and gives the exit status. */
export async function followRun(start: Start, interruption: Interruption, { json }: SharedFlags): Promise<number> {
  const printer = json ? undefined : new RunPrinter(() => interruption.abort());
  const result = await start({ signal: interruption.signal, onOutput: printer?.print });

  if (printer) printer.finish(result);
  else stdout.json(result, { compact: true });
  return exitStatusOf(result.status);
}
