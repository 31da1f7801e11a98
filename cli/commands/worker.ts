import type { Trajectory } from "../../mod.ts";
import { EXIT } from "../exit_status.ts";
import { garbageCollector } from "../garbage_collector.ts";
import { Interruption } from "../interruption.ts";
import { modelChoiceOf, type ModelFlags } from "../model_flags.ts";
import { openRuntime } from "../open_runtime.ts";
import { parseCount } from "../parse_integer.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { describeRow } from "../ui/batch_progress.ts";
import { stderr } from "../ui/output.ts";

export async function worker(
  flags: SharedFlags & ModelFlags & { queue: string; concurrency?: string },
): Promise<number> {
  const options = { ...modelChoiceOf(flags), concurrency: parseCount(flags.concurrency, "--concurrency") };

  using interruption = new Interruption();
  const { signal } = interruption;
  signal.onabort = () => stderr.line("Stopping once the rows in hand are done. Press Ctrl-C again to stop at once.");

  const afterRow = garbageCollector();
  const onRow = (row: Trajectory) => {
    stderr.line(describeRow(row));
    afterRow();
  };

  await using runtime = await openRuntime(flags, { prompts: false });
  await runtime.work({ ...options, queue: flags.queue, signal, onRow });
  return EXIT.success;
}
