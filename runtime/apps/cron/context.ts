import type { Kernel } from "../../kernel.ts";
import type { Notify } from "../../lib/notice.ts";
import type { PromptHandler } from "../../tool/prompt.ts";
import type { Scope } from "../../tool/scope.ts";
import type { PrincipalFor } from "../../tool/stored_principal.ts";
import type { Agent } from "../agent/agent.ts";
import type { AgentConfig } from "../agent/config.ts";
import type { OpenModel } from "../agent/model.ts";
import type { Pairings } from "../chat/pairings.ts";
import type { CronConfig } from "./config.ts";
import type { Job } from "./job.ts";
import type { JobStore } from "./job_store.ts";

export type PerformDeps =
  & Pick<SchedulerDeps, "kernel" | "agent" | "onPrompt">
  & Partial<Pick<SchedulerDeps, "openModel" | "agentConfig">>
  & { jobs: JobStore };

/** One firing, as its steps see it. */
export interface Occasion {
  job: Job;
  /** For what the job is made of: its file and its skills. */
  author: Scope;
  /** For the work itself. */
  worker: Scope;
  signal: AbortSignal;
  onStart(runId: string): void;
}

export interface SchedulerDeps {
  config: CronConfig;
  agentConfig: AgentConfig;
  home: string;
  kernel: Kernel;
  agent: Agent;
  pairings: Pairings;
  openModel: OpenModel;
  principalFor: PrincipalFor;
  /** Answers when a job's call needs approval. */
  onPrompt: PromptHandler;
  /** If it is set, the paired accounts are asked in its place, and have this long to answer. */
  approvalSeconds?: number;
  /** Sends text to a target of `send_message`. */
  deliver(target: string, text: string, signal: AbortSignal): Promise<unknown>;
  notify: Notify;
}
