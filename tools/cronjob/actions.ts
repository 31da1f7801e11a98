import { fire, type SendText } from "../../runtime/apps/cron/fire.ts";
import type { Job } from "../../runtime/apps/cron/job.ts";
import { endFiring, JobStore } from "../../runtime/apps/cron/job_store.ts";
import { repeats } from "../../runtime/apps/cron/schedule.ts";
import { plan } from "../../runtime/apps/cron/timetable.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import { type ActionContext, type CronjobDeps, sharesWorkspace, throwNoSuchJob } from "./context.ts";
import { createJob, updateJob } from "./define_job.ts";
import { jobViewOf } from "./job_view.ts";
import type { CronjobRequest, CronjobResult } from "./schemas.ts";

const NO_SERVER = "No server is running, and jobs fire only under one. Start `talaria serve`.";

export async function act(
  deps: CronjobDeps,
  request: CronjobRequest,
  { scope, signal }: ToolContext,
): Promise<CronjobResult> {
  const { kernel: { secrets }, store, home } = deps;
  if (scope.principal.batch) {
    throw new ToolError("denied", "A batch row cannot see or schedule jobs, which would outlive it. Do the work now.");
  }
  if (scope.machine.isolation?.workspaceId) {
    throw new ToolError(
      "denied",
      "A run in a workspace that expires cannot see or schedule jobs. Send the run without files and workspace.",
    );
  }

  using jobs = new JobStore(store, home);
  await jobs.whenUnlocked(() => jobs.markOrphansInterrupted(), signal);

  const context = { ...deps, jobs, scope, signal };
  const shown = (job: Job) => jobViewOf(job, secrets);
  const scheduled = (job: Job) => ({ job: shown(job), ...!jobs.hasScheduler && { message: NO_SERVER } });

  switch (request.action) {
    case "list": {
      const own = jobs.ofOwner(scope.principal.owner);
      return { success: true, count: own.length, jobs: own.map(shown) };
    }
    case "create": {
      const created = scheduled(await createJob(context, request));
      const { job_id, name, schedule, repeat, deliver, next_run_at } = created.job;
      return { success: true, job_id, name, schedule, repeat, deliver, next_run_at, ...created };
    }
    case "update":
      return { success: true, ...scheduled(await updateJob(context, requestedJob(context, request), request)) };
    case "pause":
      return { success: true, job: shown(await changed(context, request, (job) => pause(job, request.reason))) };
    case "resume":
      return { success: true, ...scheduled(await changed(context, request, resume)) };
    case "run": {
      const { job, message } = await runNow(context, requestedJob(context, request));
      return { success: true, job: shown(job), message };
    }
    case "remove": {
      const { job_id, name, schedule } = shown(requestedJob(context, request));
      await jobs.whenUnlocked(() => jobs.remove(job_id), signal);
      return { success: true, removed_job: { id: job_id, job_id, name, schedule } };
    }
  }
}

function requestedJob({ jobs, scope }: ActionContext, { action, job_id: id }: CronjobRequest): Job {
  if (!id) throw new ToolError("invalid_arguments", `job_id: ${action} needs one. List the jobs to see their ids.`);
  return jobs.find(id, scope.principal.owner) ?? throwNoSuchJob(id);
}

async function changed(context: ActionContext, request: CronjobRequest, edit: (job: Job) => void): Promise<Job> {
  const { id } = requestedJob(context, request);
  return await context.jobs.whenUnlocked(() => context.jobs.change(id, edit), context.signal) ?? throwNoSuchJob(id);
}

function pause(job: Job, reason?: string): void {
  checkHasFirings(job);
  job.paused = reason || "Its owner paused it.";
  job.isAsked = undefined;
}

/** What a repeating job missed while it was paused is not caught up. */
function resume(job: Job): void {
  checkHasFirings(job);
  if (job.paused !== undefined && repeats(job.schedule)) plan(job, Date.now());
  job.paused = undefined;
}

function checkHasFirings({ nextAt }: Job): void {
  if (nextAt !== undefined) return;
  throw new ToolError("invalid_arguments", "The job has no firings left. Update it with a new schedule, or run it.");
}

/** Hands the job to a server, if one is running. Otherwise fires it within this call, if possible. */
async function runNow(context: ActionContext, job: Job): Promise<{ job: Job; message: string }> {
  const { jobs, scope: { principal } } = context;
  const queueForServer = async (message: string) => ({
    job: await jobs.whenUnlocked(() => jobs.change(job.id, (job) => void (job.isAsked = true)), context.signal) ??
      throwNoSuchJob(job.id),
    message,
  });

  if (jobs.hasScheduler) {
    const when = job.current ? "once the firing under way has ended" : "now";
    return queueForServer(`The server fires the job ${when}. List the jobs to see its result.`);
  }
  if (!sharesWorkspace(job, principal)) {
    return queueForServer(
      "The job has not fired yet: it waits for a server, and none is running. Start `talaria serve`.",
    );
  }
  return { job: await fireHere(context, job), message: "No server is running, so the job was fired here." };
}

async function fireHere(context: ActionContext, { id, mandate }: Job): Promise<Job> {
  const { config, kernel, jobs, agent, agentConfig, openModel, onPrompt, notify, messengers, signal } = context;
  const { principal } = context.scope;

  const take = (job: Job) => {
    job.isAsked = undefined;
    return true;
  };
  const job = await jobs.whenUnlocked(() => jobs.claim(id, take), signal);
  if (!job) throw new ToolError("failed", "The job is firing already. Wait until that has ended.");

  const { owner, workspace, machine } = principal;
  const enabled = kernel.registry.narrow(principal.enabled, mandate.toolsets);
  const creator = { owner, workspace, machine, enabled, group: "jobs" };

  const sendText: SendText = (target, text, signal) => messengers.send(target, { text, attachments: [] }, signal);
  const deps = { config, kernel, jobs, agent, agentConfig, openModel, onPrompt, sendText, notify };
  const outcome = await fire(deps, job, creator, signal);

  return await jobs.whenUnlocked(() => jobs.change(id, (job) => endFiring(job, outcome))) ?? throwNoSuchJob(id);
}
