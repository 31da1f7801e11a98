import { LOG_BYTES } from "./limits.ts";
import type { Call } from "./process_call.ts";
import type { ProcessRecord } from "./process_record.ts";

const DEFAULT_LINES = 200;

/** The end of a log, of at most so many characters. */
export function endOfLog({ log, pty }: ProcessRecord, characters = Infinity): string {
  const text = pty ? log.replaceAll("\r\n", "\n") : log;
  return text.slice(-characters).toWellFormed();
}

/** What every result about one process has. */
export function identityOf({ session_id, name, status, exit_code }: ProcessRecord) {
  return { session_id, name, status, ...(exit_code !== undefined && { exit_code }) };
}

export function summaryOf(record: ProcessRecord, previewCharacters: number) {
  const { command, cwd, pid, started_at, uptime_seconds } = record;
  const output_preview = endOfLog(record, previewCharacters);
  return { ...identityOf(record), command, cwd, pid, started_at, uptime_seconds, output_preview };
}

/** Some lines of a log that was read with more than `LOG_BYTES`, so that it shows whether there was more. */
export function pageOf(record: ProcessRecord, { tail, limit, offset }: Call) {
  const truncated = new TextEncoder().encode(record.log).length > LOG_BYTES;
  const lines = endOfLog(record, LOG_BYTES).match(/[^\n]*\n|[^\n]+/g) ?? [];

  // The first line has lost its start.
  if (truncated && lines.length > 1) lines.shift();

  const count = tail ?? limit ?? DEFAULT_LINES;
  const from = offset ?? Math.max(0, lines.length - count);
  const shown = lines.slice(from, from + count);

  return {
    ...identityOf(record),
    output: shown.join(""),
    total_lines: lines.length,
    showing: `${shown.length} lines`,
    truncated,
  };
}
