import { z } from "zod";
import { digestOf } from "./process_folder.ts";
import { SESSION_ID } from "./random_id.ts";

const FIELDS = 8;

/** How shell/records.sh sends a NUL that a process printed. */
const NUL_STAND_IN = "\x1a";

const processMeta = z.object({
  session_id: z.string().regex(SESSION_ID),
  name: z.string(),
  command: z.string(),
  cwd: z.string(),
  started_at: z.string(),
  pty: z.boolean(),
});

/** What the host writes down when it starts a process. */
export type ProcessMeta = z.output<typeof processMeta>;

/** A process at one moment. */
export interface ProcessRecord extends ProcessMeta {
  pid: number;
  uptime_seconds: number;
  status: "running" | "exited";
  /** Absent while it runs, and if its keeper was lost. */
  exit_code?: number;
  /** As much of the end of its log as was asked for. */
  log: string;
  /** The line of input that it has only a part of, as it is stored. */
  unfinished: string;
}

/** The file, in a group's folder, that stands for a name or an id. */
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
      log: log.replaceAll(NUL_STAND_IN, "\ufffd"),
      unfinished,
    });
  }
  return records;
}
