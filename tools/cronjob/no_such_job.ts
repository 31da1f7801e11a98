import type { Messengers } from "../../backends/messaging/messengers.ts";
import type { SchedulerDeps } from "../../runtime/apps/cron/context.ts";
import type { JobStore } from "../../runtime/apps/cron/job_store.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { PromptHandler } from "../../runtime/tool/prompt.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";

export function noSuchJob(id: string): never {
  throw new ToolError(
    "not_found",
    `You have no job with the id ${JSON.stringify(id)}. List the jobs to see their ids.`,
  );
}

export interface CronjobDeps
  extends
    Pick<SchedulerDeps, "config" | "home" | "kernel" | "agent" | "notify">,
    Partial<Pick<SchedulerDeps, "openModel" | "agentConfig" | "onPrompt">> {
  messengers: Messengers;
}

/** One call of the tool, as its actions see it. */
export type Call = CronjobDeps & ToolContext & { jobs: JobStore; onPrompt: PromptHandler };
