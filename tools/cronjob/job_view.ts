import { isCompleted, type Job, usesModel } from "../../runtime/apps/cron/job.ts";
import { repeats } from "../../runtime/apps/cron/schedule.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import { clip } from "../../runtime/lib/text.ts";
import type { JobView } from "./schemas.ts";

const PREVIEW_CHARS = 100;
const OUTPUT_CHARS = 2000;

export function jobViewOf(stored: Job, secrets: Secrets): JobView {
  const job = secrets.mask(stored);
  const { task, last } = job;
  const state = stateOf(job);

  return {
    job_id: stored.id,
    name: job.name,
    prompt_preview: start(task.prompt ?? "", PREVIEW_CHARS),
    schedule: job.scheduleText,
    timezone: job.timezone,
    repeat: repeatOf(job),
    deliver: task.deliver,
    enabled: state === "scheduled",
    state,
    paused_reason: job.paused ?? null,
    running: job.current !== undefined,
    next_run_at: isoTime(state === "scheduled" ? job.nextAt : undefined),
    last_run_at: isoTime(last?.startedAt),
    last_run_id: last?.runId ?? null,
    last_status: last?.status ?? null,
    last_output: last ? start(last.output, OUTPUT_CHARS) : null,
    last_error: last?.error ? start(last.error, OUTPUT_CHARS) : null,
    last_delivery_error: last?.deliveryError ?? null,
    script: task.path,
    code_preview: task.code && start(task.code, PREVIEW_CHARS),
    no_agent: !usesModel(task),
    skills: task.skills,
    ...task.model,
    ...task.contextFrom.length > 0 && { context_from: task.contextFrom },
    ...task.toolsets.length > 0 && { enabled_toolsets: task.toolsets },
    workdir: task.workdir,
  };
}

function stateOf(job: Job): JobView["state"] {
  if (isCompleted(job)) return "completed";
  return job.paused === undefined ? "scheduled" : "paused";
}

function repeatOf({ schedule, repeat, fired }: Job): string {
  const times = repeats(schedule) ? repeat : 1;

  if (times === undefined) return "forever";
  if (fired > 0) return `${fired}/${times}`;
  return times === 1 ? "once" : `${times} times`;
}

function start(text: string, maxChars: number): string {
  return clip(text, maxChars, "...");
}

function isoTime(time?: number): string | null {
  return time === undefined ? null : new Date(time).toISOString();
}
