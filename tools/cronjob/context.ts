import type { Messengers } from "../../backends/messaging/messengers.ts";
import type { FiringDeps } from "../../runtime/apps/cron/fire.ts";
import type { Job } from "../../runtime/apps/cron/job.ts";
import type { JobStore } from "../../runtime/apps/cron/job_store.ts";
import type { Store } from "../../runtime/journal/store/store.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Principal, Scope } from "../../runtime/tool/scope.ts";

export function throwNoSuchJob(id: string): never {
  throw new ToolError(
    "not_found",
    `You have no job with the id ${JSON.stringify(id)}. List the jobs to see their ids.`,
  );
}

export interface CronjobDeps extends Omit<FiringDeps, "jobs" | "sendText"> {
  home: string;
  store: Store;
  messengers: Messengers;
}

export interface ActionContext extends CronjobDeps {
  jobs: JobStore;
  scope: Scope;
  signal: AbortSignal;
}

/** Whether the caller works on the same files as the job. */
export function sharesWorkspace({ mandate }: Job, { workspace, machine }: Principal): boolean {
  return mandate.workspace === workspace && mandate.backend === machine.backend;
}
