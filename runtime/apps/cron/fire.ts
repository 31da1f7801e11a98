import { messageOf } from "../../lib/errors.ts";
import { clip } from "../../lib/text.ts";
import { type Principal, Scope } from "../../tool/scope.ts";
import { letFinish } from "../chat/let_finish.ts";
import { admitDelivery } from "./admit_delivery.ts";
import type { PerformDeps, SchedulerDeps } from "./context.ts";
import type { Job, Outcome } from "./job.ts";
import { authorOf, maySend } from "./job_principal.ts";
import { perform } from "./perform.ts";

const MAX_TEXT_CHARS = 16_000;
const DELIVERY_TIMEOUT_MS = 120_000;
const STOPPED = "The firing was stopped before its delivery was confirmed, so the message may not have arrived.";

export type FiringDeps = PerformDeps & Pick<SchedulerDeps, "config" | "deliver" | "notify">;

/** Does the work of a job that this process has claimed, and delivers the result. However it ends, that is an outcome. */
export async function fire(deps: FiringDeps, job: Job, creator: Principal, signal?: AbortSignal): Promise<Outcome> {
  const { kernel: { runner, registry, secrets } } = deps;

  try {
    const author = authorOf(job, creator, registry);
    return await runner.active.run(async (stopped) => {
      const { status, output, error } = await performInTime(deps, job, author, stopped);
      const outcome = { status, output: clipped(output), error: error && clipped(error) };

      if (status === "ok" && isSilent(output)) return outcome;
      return { ...outcome, deliveryError: await report(deps, job, author, outcome, stopped) };
    }, signal);
  } catch (error) {
    return { status: "error", output: "", error: secrets.mask(messageOf(error)) };
  }
}

async function performInTime(deps: FiringDeps, job: Job, author: Principal, stopped: AbortSignal): Promise<Outcome> {
  const { config: { timeout }, kernel: { secrets } } = deps;

  const overdue = AbortSignal.timeout(Math.ceil(timeout * 1000));
  const ended = await perform(deps, job, author, AbortSignal.any([stopped, overdue]));
  const { status, output, error } = secrets.mask(ended);

  if (status === "interrupted" && overdue.aborted) {
    const late = `The job was stopped at its time limit of ${timeout} s. Do less in one firing, or raise cron.timeout.`;
    return { status: "error", output, error: late };
  }
  return { status, output, error };
}

/** Says why the result was not delivered, if it should have been. */
async function report(
  { jobs, deliver, notify, onPrompt, kernel, kernel: { secrets } }: FiringDeps,
  job: Job,
  author: Principal,
  outcome: Outcome,
  stopped: AbortSignal,
): Promise<string | undefined> {
  const target = job.task.deliver === "origin" ? job.origin : job.task.deliver;
  const text = outcome.status === "error"
    ? `The scheduled job "${job.name}" failed:\n${outcome.error}`
    : outcome.output;

  if (target === undefined || target === "local" || outcome.status === "interrupted") return undefined;

  try {
    const stored = await jobs.whenUnlocked(() =>
      jobs.change(job.id, ({ current }) => void Object.assign(current ?? {}, { outcome }))
    );
    if (!stored) return undefined;

    const message = secrets.mask(text);
    if (target !== job.origin) {
      if (!maySend(author)) throw new Error("The job's owner no longer has send_message.");

      await using scope = new Scope(author, onPrompt);
      await admitDelivery(kernel, { target, message }, { scope, runId: stored.current?.runId, signal: stopped });
    }

    const overdue = AbortSignal.timeout(DELIVERY_TIMEOUT_MS);
    await letFinish(stopped, (cutOff) => deliver(target, message, AbortSignal.any([cutOff, overdue])));
    return undefined;
  } catch (error) {
    const reason = stopped.aborted ? STOPPED : secrets.mask(messageOf(error));
    notify({ level: "warning", message: `The result of the scheduled job ${job.id} was not delivered: ${reason}` });
    return reason;
  }
}

/** Models put the marker before a remark, or on a line of its own after one. */
function isSilent(output: string): boolean {
  const text = output.trim().toUpperCase();
  return text === "" || text.startsWith("[SILENT]") || text.endsWith("\n[SILENT]");
}

function clipped(text: string): string {
  return clip(text, MAX_TEXT_CHARS, "\n[Cut short. The job's run in the journal has more.]");
}
