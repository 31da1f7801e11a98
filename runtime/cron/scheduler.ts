import type { AgentConfig } from "../agent/config.ts";
import type { OpenModel } from "../agent/model.ts";
import type { Kernel } from "../kernel.ts";
import type { PrincipalFor } from "../mandate.ts";
import type { Notify } from "../notice.ts";
import type { Asker } from "../policy/asker.ts";
import type { CronConfig } from "./config.ts";

export interface SchedulerNeeds {
  config: CronConfig;
  agentConfig: AgentConfig;
  home: string;
  kernel: Kernel;
  openModel: OpenModel;
  principalFor: PrincipalFor;
  /** Answers when a job's call needs approval. */
  asker: Asker;
  /** Sends text to a target of `send_message`. */
  deliver(target: string, text: string, signal: AbortSignal): Promise<unknown>;
  notify: Notify;
}

/** Fires stored jobs until it is disposed of. */
export function startScheduler(_needs: SchedulerNeeds): AsyncDisposable {
  return new AsyncDisposableStack();
}
