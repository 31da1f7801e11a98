import { z } from "zod";
import { digestOf } from "./process_folder.ts";
import { SESSION_ID } from "./schema.ts";

const FIELDS = 8;

/** How shell/records.sh sends a NUL that a process printed. */
const NUL_SUBSTITUTE = "\x1a";

const processMeta = z.object({
  session_id: z.string().regex(SESSION_ID),
  name: z.string(),
  command: z.string(),
  cwd: z.string(),
  started_at: z.string(),
  pty: z.boolean(),
});

/** What the host stores when it starts a process. */
export type ProcessMeta = z.output<typeof processMeta>;

/** A process's state when it was read. */
export interface ProcessRecord extends ProcessMeta {
  pid: number;
  uptime_seconds: number;
  status: "running" | "exited";
  /** Absent while it runs, and if its keeper was lost. */
  exit_code?: number;
  /** As much of the end of its log as was asked for. */
  log: string;
  /** The incomplete last line of its input, in its stored form (JSON). */
  unfinished: string;
}

/** The file name, in a group's folder, for a process's name or id. */
export function entryOf(key: string): string {
  return SESSION_ID.test(key) ? key : `name-${digestOf(key)}`;
}

/** Reads what `describe` in shell/records.sh sent. A record that was dropped meanwhile is left out. */
export function parseRecords(fields: readonly string[]): ProcessRecord[] {
  const records: ProcessRecord[] = [];

  for (let at = 0; at + FIELDS <= fields.length; at += FIELDS) {
    const [json, pid, started, unfinished = "", until, exited, code, log = ""] = fields.slice(at, at + FIELDS);
    if (!json || !pid || !started) continue;

    records.push({
      ...processMeta.parse(JSON.parse(json)),
      pid: Number(pid),
      uptime_seconds: Math.max(0, Number(until) - Number(started)),
      status: exited ? "exited" : "running",
      ...(code ? { exit_code: Number(code) } : {}),
      log: log.replaceAll(NUL_SUBSTITUTE, "\ufffd"),
      unfinished,
    });
  }
  return records;
}

/** The policy treats input that contains a NUL as unknown text. */
const UNKNOWN = "\0";

const MAX_UNFINISHED = 16_384;

/** On a terminal, keys such as backspace and the arrows edit the line, so its text is unknown. ^C and ^D do not. */
// deno-lint-ignore no-control-regex
const EDITING_KEYS = /[\x01\x02\x05-\x09\x0b\x0c\x0e-\x1f\x7f]/;

export interface TypedInput {
  /** The text for the policy to judge: the incomplete line from earlier writes, followed by the new data. */
  judged: string;
  /** What to store for the next write. */
  unfinished: string;
}

/** A command must be judged whole, however many writes it is typed in. */
export function typedInput({ unfinished, pty }: ProcessRecord, data: string): TypedInput {
  const typed = (unfinished ? String(JSON.parse(unfinished)) : "") + (pty ? data.replaceAll("\r", "\n") : data);
  const judged = pty && EDITING_KEYS.test(typed) ? UNKNOWN + typed : typed;

  const line = typed.slice(endOfLastLine(typed));
  if (line === "") return { judged, unfinished: "" };
  return { judged, unfinished: JSON.stringify(line.length > MAX_UNFINISHED ? UNKNOWN : line) };
}

/** A line that ends with a backslash or an operator goes on in the next. */
function endOfLastLine(text: string): number {
  let end = text.lastIndexOf("\n");

  while (end > 0 && /(\\|\|\s*|&&\s*)$/.test(text.slice(Math.max(0, end - 64), end))) {
    end = text.lastIndexOf("\n", end - 1);
  }
  return end + 1;
}
