import { visible } from "../../runtime/lib/text.ts";
import { EXIT } from "../exit_status.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { stderr, stdout } from "../ui/output.ts";
import { findRunId } from "./find_run_id.ts";

const UNDOING = { created: "removed ", modified: "restored", deleted: "restored" };

export async function runsUndo(flags: SharedFlags & { force?: boolean }, id: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  const undone = await runtime.runs.undo(findRunId(runtime.runs, id), { force: flags.force });
  const { restored, not_restored } = undone;

  if (flags.json) {
    stdout.json(undone, { compact: true });
  } else {
    for (const { path, change } of restored) stdout.line(`${UNDOING[change]} ${visible(path)}`);
    for (const { path, reason } of not_restored) stderr.line(visible(`Could not undo ${path}: ${reason}.`));
    if (restored.length + not_restored.length === 0) {
      stderr.line("The run has no change to files that is left to undo.");
    }
  }
  return not_restored.length === 0 ? EXIT.success : EXIT.error;
}
