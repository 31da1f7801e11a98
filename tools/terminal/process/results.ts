import type { Secrets } from "../../../runtime/lib/secrets.ts";
import { LOG_BYTES } from "./limits.ts";
import type { Call } from "./process_call.ts";
import type { ProcessRecord } from "./process_record.ts";

const DEFAULT_LINES = 200;

function textOf({ log, pty }: ProcessRecord): string {
  return pty ? log.replaceAll("\r\n", "\n") : log;
}

/** The end of a log, of at most so many characters. It starts inside no secret, as a part of one would not be masked. */
export function endOfLog(record: ProcessRecord, characters: number, secrets: Secrets): string {
  const text = textOf(record);
  const masked = secrets.mask(text);
  let end = text.slice(-characters);

  while (!masked.endsWith(secrets.mask(end))) end = end.slice(1);
  return end.toWellFormed();
}

/** What every result about one process has. */
export function identityOf({ session_id, name, status, exit_code }: ProcessRecord) {
  return { session_id, name, status, ...(exit_code !== undefined && { exit_code }) };
}

export function summaryOf(record: ProcessRecord, previewCharacters: number, secrets: Secrets) {
  const { command, cwd, pid, started_at, uptime_seconds } = record;
  const output_preview = endOfLog(record, previewCharacters, secrets);
  return { ...identityOf(record), command, cwd, pid, started_at, uptime_seconds, output_preview };
}

/** Some lines of a log that was read with more than `LOG_BYTES`, so that it shows whether there was more. */
export function pageOf(record: ProcessRecord, { tail, limit, offset }: Call) {
  // A byte that is not text has become a character of three.
  const truncated = new TextEncoder().encode(record.log.replaceAll("\ufffd", "?")).length > LOG_BYTES;
  const lines = textOf(record).match(/[^\n]*\n|[^\n]+/g) ?? [];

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
