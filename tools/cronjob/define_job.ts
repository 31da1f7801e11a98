import { relative } from "node:path";
import type { Job, Task } from "../../runtime/apps/cron/job.ts";
import { parseSchedule } from "../../runtime/apps/cron/parse_schedule.ts";
import { repeats } from "../../runtime/apps/cron/schedule.ts";
import { plan } from "../../runtime/apps/cron/timetable.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { stringifyJson } from "../../runtime/lib/json.ts";
import { isWithin } from "../../runtime/lib/paths.ts";
import type { MachineInfo } from "../../runtime/tool/machine_info.ts";
import { listOf } from "../../runtime/tool/scope.ts";
import { toStoredPrincipal } from "../../runtime/tool/stored_principal.ts";
import { resolvePath } from "../file/paths.ts";
import { checkTask } from "./check_task.ts";
import { type ActionContext, sharesWorkspace, throwNoSuchJob } from "./context.ts";
import type { CronjobRequest } from "./schemas.ts";

const NAME_CHARS = 50;

const SCRIPT_FILE = /^[^\n(=;#]*\.(py|m?js|m?ts|sh|bash)$/i;

/** Text that is far more likely to be a file name than a program. */
const OTHER_FILE = /^[a-z_.~/][\w.~-]*[./][\w./~-]*$/i;

export async function createJob(context: ActionContext, request: CronjobRequest): Promise<Job> {
  const { config, jobs, scope: { principal, machine } } = context;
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
    name: nameOf(context, request.name, task),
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

  await checkTask(context, job, request);
  await jobs.whenUnlocked(() => jobs.add(job, config.max_jobs), context.signal);
  return job;
}

export async function updateJob(context: ActionContext, before: Job, request: CronjobRequest): Promise<Job> {
  const { config, jobs, scope: { principal, machine, enabled } } = context;
  const { action: _action, job_id: _id, reason: _reason, ...changes } = request;

  if (Object.keys(changes).length === 0) {
    throw new ToolError("invalid_arguments", "update was given nothing to change. Add a field, such as schedule.");
  }

  const task = revisedTask(before, request, machine);
  const isNewTask = stringifyJson(task) !== stringifyJson(before.task);
  if (isNewTask && !sharesWorkspace(before, principal)) {
    const { workspace, backend } = before.mandate;
    throw new ToolError("denied", `The job works in ${workspace}, on ${backend}. Change what it does from there.`);
  }
  if (isNewTask) await checkTask(context, { ...before, task }, request);

  const edit = (job: Job) => {
    if (isNewTask) {
      const list = listOf(enabled);
      const isKnown = [job.mandate.toolsets, ...job.editors].some((known) => known.join() === list.join());
      if (!isKnown) job.editors.push(list);
      job.task = task;
    }
    if (request.name !== undefined) job.name = nameOf(context, request.name, job.task);

    const wasOver = job.nextAt === undefined;
    retime(job, request, config.min_interval);
    if (wasOver && job.nextAt !== undefined) jobs.checkRoom(principal.owner, config.max_jobs);
  };
  return await jobs.whenUnlocked(() => jobs.change(before.id, edit), context.signal) ?? throwNoSuchJob(before.id);
}

/** A new schedule starts the count of firings again. */
function retime(job: Job, { schedule: text, timezone, repeat }: CronjobRequest, minInterval: number): void {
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

/** Applies the request to the task. An omitted field stays as it is, and an empty one is cleared. */
function revisedTask(
  { task: before, origin }: Pick<Job, "task" | "origin">,
  request: CronjobRequest,
  machine: MachineInfo,
): Task {
  const { prompt, language, inputs, no_agent, skills, model, context_from, enabled_toolsets, workdir } = request;
  const task = { ...before, ...sourceIn(request, before, machine) };

  if (prompt !== undefined) task.prompt = unlessBlank(prompt);
  if (language !== undefined) task.language = language;
  if (inputs !== undefined) task.inputs = Object.keys(inputs).length > 0 ? inputs : undefined;
  if (no_agent !== undefined) task.noAgent = no_agent || undefined;
  if (skills !== undefined) task.skills = listed(skills);
  if (model !== undefined) task.model = choiceOf(model);
  if (context_from !== undefined) task.contextFrom = listed(context_from);
  if (enabled_toolsets !== undefined) task.toolsets = listed(enabled_toolsets);
  if (workdir !== undefined) task.workdir = fromWorkspace("workdir", workdir.trim(), machine) || undefined;

  task.deliver = (request.deliver ?? task.deliver) || (origin ? "origin" : "local");
  return task;
}

/** In Hermes, `script` is a path, but callers who do not know that pass source code. */
function sourceIn({ code, script }: CronjobRequest, before: Task, machine: MachineInfo): Partial<Task> {
  if (code === undefined && script === undefined) return {};
  if (unlessBlank(code) && unlessBlank(script)) throw invalid("script", "A job has one script. Give this or code.");

  const name = script?.trim() ?? "";
  if (SCRIPT_FILE.test(name)) {
    return { code: undefined, path: fromWorkspace("script", name, machine), language: undefined };
  }
  if (OTHER_FILE.test(name)) {
    throw invalid("script", "A script's file must end in .py, .js, .ts or .sh. If this is source, give it as code.");
  }

  const source = unlessBlank(code) ?? unlessBlank(script);
  return { code: source, path: undefined, language: source === undefined ? undefined : before.language };
}

function fromWorkspace(field: string, path: string, machine: MachineInfo): string {
  const absolute = resolvePath(path, machine);

  if (path.includes("\0")) throw invalid(field, "A path cannot hold a NUL character.");
  if (!isWithin(absolute, machine.workspace)) {
    throw invalid(field, `${path} is outside the workspace, ${machine.workspace}. Give a path inside it.`);
  }
  return relative(machine.workspace, absolute);
}

function choiceOf(given: NonNullable<CronjobRequest["model"]>): Task["model"] {
  const fields = typeof given === "string" ? { model: given, provider: null } : given;
  const choice = { provider: fields.provider?.trim() || undefined, model: fields.model?.trim() || undefined };

  return choice.provider || choice.model ? choice : undefined;
}

function listed(given: string | string[]): string[] {
  const items = typeof given === "string" ? given.split(",") : given;
  return [...new Set(items.map((item) => item.trim()).filter(Boolean))];
}

function unlessBlank(text?: string): string | undefined {
  return text?.trim() ? text : undefined;
}

function invalid(field: string, problem: string): ToolError {
  return new ToolError("invalid_arguments", `${field}: ${problem}`);
}
