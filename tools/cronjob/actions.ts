import type { Job } from "../../runtime/apps/cron/job.ts";
import { JobStore } from "../../runtime/apps/cron/job_store.ts";
import { repeats } from "../../runtime/apps/cron/schedule.ts";
import { plan } from "../../runtime/apps/cron/timetable.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import { type ActionContext, type CronjobDeps, noSuchJob } from "./context.ts";
import { createJob, updateJob } from "./define_job.ts";
import { runNow } from "./run_now.ts";
import type { Answer, Request } from "./shapes.ts";
import { viewOf } from "./view_of.ts";

const NO_SERVER = "No server is running, and jobs fire only under one. Start `talaria serve`.";

export async function act(deps: CronjobDeps, request: Request, { scope, signal }: ToolContext): Promise<Answer> {
  const { kernel: { secrets }, store, home } = deps;

  using jobs = new JobStore(store, home);
  await jobs.whenUnlocked(() => jobs.markOrphansInterrupted(), signal);

  const call = { ...deps, jobs, scope, signal };
  const shown = (job: Job) => viewOf(job, secrets);
  const scheduled = (job: Job) => ({ job: shown(job), ...!jobs.hasScheduler && { message: NO_SERVER } });

  switch (request.action) {
    case "list": {
      const own = jobs.ofOwner(scope.principal.owner);
      return { success: true, count: own.length, jobs: own.map(shown) };
    }
    case "create": {
      const created = scheduled(await createJob(call, request));
      const { job_id, name, schedule, repeat, deliver, next_run_at } = created.job;
      return { success: true, job_id, name, schedule, repeat, deliver, next_run_at, ...created };
    }
    case "update":
      return { success: true, ...scheduled(await updateJob(call, named(call, request), request)) };
    case "pause":
      return { success: true, job: shown(await changed(call, request, (job) => pause(job, request.reason))) };
    case "resume":
      return { success: true, ...scheduled(await changed(call, request, resume)) };
    case "run": {
      const { job, message } = await runNow(call, named(call, request));
      return { success: true, job: shown(job), message };
    }
    case "remove": {
      const { job_id, name, schedule } = shown(named(call, request));
      await jobs.whenUnlocked(() => jobs.remove(job_id), signal);
      return { success: true, removed_job: { id: job_id, job_id, name, schedule } };
    }
  }
}

function named({ jobs, scope }: ActionContext, { action, job_id: id }: Request): Job {
  if (!id) throw new ToolError("invalid_arguments", `job_id: ${action} needs one. List the jobs to see their ids.`);
  return jobs.find(id, scope.principal.owner) ?? noSuchJob(id);
}

async function changed(call: ActionContext, request: Request, edit: (job: Job) => void): Promise<Job> {
  const { id } = named(call, request);
  return await call.jobs.whenUnlocked(() => call.jobs.change(id, edit), call.signal) ?? noSuchJob(id);
}

function pause(job: Job, reason?: string): void {
  checkNotOver(job);
  job.paused = reason || "Its owner paused it.";
  job.isAsked = undefined;
}

/** What a repeating job missed while it was paused is not caught up. */
function resume(job: Job): void {
  checkNotOver(job);
  if (job.paused !== undefined && repeats(job.schedule)) plan(job, Date.now());
  job.paused = undefined;
}

function checkNotOver({ nextAt }: Job): void {
  if (nextAt !== undefined) return;
  throw new ToolError("invalid_arguments", "The job has no firings left. Update it with a new schedule, or run it.");
}
