import { fire, type SendText } from "../../runtime/apps/cron/fire.ts";
import type { Job } from "../../runtime/apps/cron/job.ts";
import { endFiring } from "../../runtime/apps/cron/job_store.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Principal } from "../../runtime/tool/scope.ts";
import { type ActionContext, noSuchJob } from "./context.ts";

/** Hands the job to a server, if one is running. Otherwise it fires within this call, where it can. */
export async function runNow(call: ActionContext, job: Job): Promise<{ job: Job; message: string }> {
  const { jobs, scope: { principal } } = call;
  const leave = async (message: string) => ({
    job: await jobs.whenUnlocked(() => jobs.change(job.id, (job) => void (job.isAsked = true)), call.signal) ??
      noSuchJob(job.id),
    message,
  });

  if (jobs.hasScheduler) {
    const when = job.current ? "once the firing under way has ended" : "now";
    return leave(`The server fires the job ${when}. List the jobs to see its result.`);
  }
  if (!isAtHome(job, principal)) {
    return leave("The job has not fired yet: it waits for a server, and none is running. Start `talaria serve`.");
  }
  return { job: await fireHere(call, job), message: "No server is running, so the job was fired here." };
}

/** Whether the caller works on the same files as the job. */
export function isAtHome({ mandate }: Job, { workspace, machine }: Principal): boolean {
  return mandate.workspace === workspace && mandate.backend === machine.backend;
}

async function fireHere(call: ActionContext, { id, mandate }: Job): Promise<Job> {
  const { config, kernel, jobs, agent, agentConfig, openModel, onPrompt, notify, messengers, signal } = call;
  const { principal } = call.scope;

  const take = (job: Job) => {
    job.isAsked = undefined;
    return true;
  };
  const job = await jobs.whenUnlocked(() => jobs.claim(id, take), signal);
  if (!job) throw new ToolError("failed", "The job is firing already. Wait until that has ended.");

  const { owner, workspace, machine, reuse } = principal;
  const enabled = kernel.registry.narrow(principal.enabled, mandate.toolsets);
  // A script that waits for this call holds a sandbox, so the job must not queue behind it for one.
  const creator = { owner, workspace, machine, enabled, reuse, pool: "jobs" };

  const sendText: SendText = (target, text, signal) => messengers.send(target, { text, attachments: [] }, signal);
  const deps = { config, kernel, jobs, agent, agentConfig, openModel, onPrompt, sendText, notify };
  const outcome = await fire(deps, job, creator, signal);

  return await jobs.whenUnlocked(() => jobs.change(id, (job) => endFiring(job, outcome))) ?? noSuchJob(id);
}
