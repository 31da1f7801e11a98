import type { PromptHandler } from "../../tool/prompt.ts";
import { promptByMessage } from "../chat/prompt_by_message.ts";
import type { SchedulerDeps } from "./context.ts";
import { fire } from "./fire.ts";
import { type Job, questionKey } from "./job.ts";
import { JobStore } from "./job_store.ts";
import { Ticker } from "./ticker.ts";

/** How soon a time that has come is noticed, or a job that another process made. */
const TICK_MS = 200;

/** Fires stored jobs until it is disposed of. That waits for the firings under way, which end as other runs do. */
export async function startScheduler(deps: SchedulerDeps): Promise<AsyncDisposable> {
  const { config, home, kernel, principalFor, notify } = deps;
  await using parts = new AsyncDisposableStack();

  const jobs = parts.use(new JobStore(kernel.store, home));
  const ticker = parts.use(
    new Ticker({
      jobs,
      maxParallel: config.max_parallel_jobs || Infinity,
      principalFor,
      fire: (job, creator, signal) =>
        fire({ ...deps, jobs, onPrompt: promptHandlerOf(job, deps) }, job, creator, signal),
      notify,
    }),
  );
  parts.use(await jobs.announce());
  parts.adopt(setInterval(() => ticker.tick(), TICK_MS), clearInterval);

  return parts.move();
}

/** Calls take turns at an asker, so each firing has its own, and none waits behind another's question. */
function promptHandlerOf(
  job: Job,
  { kernel, pairings, onPrompt, approvalSeconds: seconds }: SchedulerDeps,
): PromptHandler {
  if (seconds === undefined) return onPrompt;

  const title = `the scheduled job "${kernel.secrets.mask(job.name)}" of ${job.mandate.owner}`;
  return promptByMessage({ store: kernel.store, pairings }, onPrompt, { key: questionKey(job), title, seconds });
}
