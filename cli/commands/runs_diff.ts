import { visible } from "../../runtime/lib/text.ts";
import { EXIT } from "../exit_status.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { stderr, stdout } from "../ui/output.ts";
import { findRunId } from "./find_run_id.ts";

export async function runsDiff(flags: SharedFlags, id: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  const changes = await runtime.runs.diff(findRunId(runtime.runs, id));

  if (flags.json) {
    stdout.json(changes, { compact: true });
    return EXIT.success;
  }

  // A file's control characters could hide lines from the reader. A pipe gets them unchanged, so that the diff applies.
  stdout.write(Deno.stdout.isTerminal() ? changes.diff.replace(/[^\t\n]+/g, visible) : changes.diff);
  if (changes.files_changed.length === 0) stderr.line("The run changed no file through open() or the file tools.");
  else if (changes.undone) stderr.line("These changes have been undone.");
  return EXIT.success;
}
