import type { Job, Task } from "../../runtime/apps/cron/job.ts";
import { parseSchedule } from "../../runtime/apps/cron/parse_schedule.ts";
import { repeats } from "../../runtime/apps/cron/schedule.ts";
import { plan } from "../../runtime/apps/cron/timetable.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { stringifyJson } from "../../runtime/lib/json.ts";
import { listOf } from "../../runtime/tool/scope.ts";
import { toStoredPrincipal } from "../../runtime/tool/stored_principal.ts";
import { checkTask } from "./check_task.ts";
import { type ActionContext, noSuchJob } from "./context.ts";
import { revisedTask } from "./revised_task.ts";
import { isAtHome } from "./run_now.ts";
import type { Request } from "./shapes.ts";

const NAME_CHARS = 50;

export async function createJob(call: ActionContext, request: Request): Promise<Job> {
  const { config, jobs, scope: { principal, machine } } = call;
  const { origin, batch } = principal;

  if (batch) {
    throw new ToolError("unavailable", "A row of a batch cannot schedule a job: its workspace ends with the row.");
  }
  if (!request.schedule) {
    throw new ToolError("invalid_arguments", 'schedule: create needs one, such as "30m", "every 2h" or "0 9 * * *".');
  }

  const now = Date.now();
  const timezone = request.timezone || config.timezone || Temporal.Now.timeZoneId();
  const blank = { skills: [], contextFrom: [], toolsets: [], deliver: "" };
  const task = revisedTask({ task: blank, origin }, request, machine);

  const job: Job = {
    id: crypto.getRandomValues(new Uint8Array(6)).toHex(),
    name: nameOf(call, request.name, task),
    mandate: toStoredPrincipal(principal),
    editors: [],
    origin,
    task,
    scheduleText: request.schedule.trim(),
    schedule: parseSchedule(request.schedule, { now, timezone, minInterval: config.min_interval }),
    timezone,
    fired: 0,
    plannedAt: now,
    served: [],
  };
  setRepeat(job, request.repeat);
  plan(job, now);

  await checkTask(call, job, request);
  await jobs.whenUnlocked(() => jobs.add(job, config.max_jobs), call.signal);
  return job;
}

export async function updateJob(call: ActionContext, before: Job, request: Request): Promise<Job> {
  const { config, jobs, scope: { principal, machine, enabled } } = call;
  const { action: _action, job_id: _id, reason: _reason, ...changes } = request;

  if (Object.keys(changes).length === 0) {
    throw new ToolError("invalid_arguments", "update was given nothing to change. Add a field, such as schedule.");
  }

  const task = revisedTask(before, request, machine);
  const isNewTask = stringifyJson(task) !== stringifyJson(before.task);
  if (isNewTask && !isAtHome(before, principal)) {
    const { workspace, backend } = before.mandate;
    throw new ToolError("denied", `The job works in ${workspace}, on ${backend}. Change what it does from there.`);
  }
  if (isNewTask) await checkTask(call, { ...before, task }, request);

  const edit = (job: Job) => {
    if (isNewTask) {
      const list = listOf(enabled);
      const isKnown = [job.mandate.toolsets, ...job.editors].some((known) => known.join() === list.join());
      if (!isKnown) job.editors.push(list);
      job.task = task;
    }
    if (request.name !== undefined) job.name = nameOf(call, request.name, job.task);

    const wasOver = job.nextAt === undefined;
    retime(job, request, config.min_interval);
    if (wasOver && job.nextAt !== undefined) jobs.checkRoom(principal.owner, config.max_jobs);
  };
  return await jobs.whenUnlocked(() => jobs.change(before.id, edit), call.signal) ?? noSuchJob(before.id);
}

/** A new schedule starts the count of firings again. */
function retime(job: Job, { schedule: text, timezone, repeat }: Request, minInterval: number): void {
  const now = Date.now();
  const isMoved = Boolean(timezone) && timezone !== job.timezone && ["cron", "timestamp"].includes(job.schedule.kind);
  job.timezone = timezone || job.timezone;

  if (text || isMoved) {
    job.scheduleText = text?.trim() || job.scheduleText;
    job.schedule = parseSchedule(job.scheduleText, { now, timezone: job.timezone, minInterval });
    job.served = [];
  }
  if (text) job.fired = 0;
  setRepeat(job, repeat);

  const limitDecides = repeat !== undefined && (job.nextAt === undefined || job.fired >= (job.repeat ?? Infinity));
  if (text || isMoved || limitDecides) plan(job, now);
}

function setRepeat(job: Job, repeat: number | undefined): void {
  if (repeats(job.schedule)) {
    if (repeat !== undefined) job.repeat = repeat > 0 ? repeat : undefined;
    return;
  }

  if (repeat !== undefined && repeat > 1) {
    const problem = `"${job.scheduleText}" fires once. To repeat, give an interval such as "every 30m".`;
    throw new ToolError("invalid_arguments", `repeat: ${problem}`);
  }
  job.repeat = undefined;
}

function nameOf(
  { kernel: { secrets } }: ActionContext,
  given: string | undefined,
  { prompt, path, code, skills }: Task,
): string {
  const source = secrets.mask(prompt ?? path ?? code ?? skills[0] ?? "");
  const name = given?.trim() || source.trim().slice(0, NAME_CHARS);

  return name.replace(/[\s\p{Cc}]+/gu, " ").trim().toWellFormed();
}
