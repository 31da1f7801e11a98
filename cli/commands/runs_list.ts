import { STATUSES } from "../../runtime/journal/run_index.ts";
import { visible } from "../../runtime/lib/text.ts";
import { EXIT } from "../exit_status.ts";
import { openRuntime } from "../open_runtime.ts";
import { parseInteger } from "../parse_integer.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { formatTable } from "../ui/format_table.ts";
import { formatSeconds, formatTime } from "../ui/format_time.ts";
import { stderr, stdout } from "../ui/output.ts";
import { UsageError } from "../usage_error.ts";

export async function runsList(flags: SharedFlags & { status?: string; limit?: string }): Promise<number> {
  const limit = parseInteger(flags.limit, "--limit", { min: 1, max: 1_000_000 }) ?? 20;
  const status = STATUSES.find((known) => known === flags.status);
  if (flags.status !== status) throw new UsageError(`--status takes one of: ${STATUSES.join(", ")}.`);

  await using runtime = await openRuntime(flags);
  const { runs, next_cursor } = runtime.runs.list({ status, limit });

  if (flags.json) {
    stdout.json(runs, { compact: true });
  } else if (runs.length === 0) {
    stderr.line(status ? `No run is ${status}.` : "There are no runs yet.");
  } else {
    const rows = runs.map((run) => [
      run.run_id,
      formatTime(run.created_at),
      run.status,
      String(run.tool_calls_made),
      formatSeconds(run.duration_seconds),
      visible(run.title),
    ]);
    stdout.line(formatTable([["RUN", "STARTED", "STATUS", "CALLS", "TIME", "SCRIPT"], ...rows]));
  }

  if (next_cursor !== null) stderr.line("There are older runs. Raise --limit to see them.");
  return EXIT.success;
}
