import { z } from "zod";
import { messageOf } from "../../lib/errors.ts";
import type { Notify } from "../../lib/notice.ts";
import { clip } from "../../lib/text.ts";
import { type Principal, Scope } from "../../tool/scope.ts";
import type { InternalTool } from "../../tool/tool.ts";
import { letFinish } from "../chat/chat_platform.ts";
import type { CronConfig } from "./config.ts";
import { authorOf, type Job, type JobOutcome, maySend } from "./job.ts";
import { runJob, type RunJobDeps } from "./run_job.ts";

const MAX_TEXT_CHARS = 16_000;
const DELIVERY_TIMEOUT_MS = 120_000;
const STOPPED = "The firing was stopped before its delivery was confirmed, so the message may not have arrived.";

const deliveryInput = z.object({ target: z.string(), message: z.string() });

/** Sends text to a target of `send_message`. */
export type SendText = (target: string, text: string, signal: AbortSignal) => Promise<unknown>;

export interface FiringDeps extends RunJobDeps {
  config: CronConfig;
  sendText: SendText;
  notify: Notify;
}

/** Runs a job that this process has claimed, and delivers the result. Never rejects. */
export async function fire(deps: FiringDeps, job: Job, creator: Principal, signal?: AbortSignal): Promise<JobOutcome> {
  const { kernel: { runner, registry, secrets } } = deps;

  try {
    const author = authorOf(job, creator, registry);
    return await runner.active.run(async (stopped) => {
      const { status, output, error } = await runWithTimeout(deps, job, author, stopped);
      const outcome = { status, output: clipped(output), error: error && clipped(error) };

      // Models put the marker before a remark, or on a line of its own after one.
      const said = output.trim().toUpperCase();
      const isSilent = said === "" || said.startsWith("[SILENT]") || said.endsWith("\n[SILENT]");
      if (status === "ok" && isSilent) return outcome;
      return { ...outcome, deliveryError: await deliver(deps, job, author, outcome, stopped) };
    }, signal);
  } catch (error) {
    return { status: "error", output: "", error: secrets.mask(messageOf(error)) };
  }
}

/**
 * The call that delivers a job's result. It is judged as `send_message`, except that a job may always answer in the
 * chat where it was created. It is not registered, so no script or model can call it.
 */
export function deliveryTool(sendText: SendText): InternalTool<typeof deliveryInput> {
  return {
    name: "cron.deliver",
    effects: ["network", "write"],
    input: deliveryInput,
    // `letFinish` gives up first.
    cancelGraceMs: DELIVERY_TIMEOUT_MS,
    authorizeAs: (args, { principal }) => args.target === principal.origin ? undefined : { tool: "send_message", args },

    async run({ target, message }, { signal }) {
      const timeout = AbortSignal.timeout(DELIVERY_TIMEOUT_MS);
      await letFinish(signal, (cutOff) => sendText(target, message, AbortSignal.any([cutOff, timeout])));
      return { success: true };
    },
  };
}

async function runWithTimeout(
  deps: FiringDeps,
  job: Job,
  author: Principal,
  stopped: AbortSignal,
): Promise<JobOutcome> {
  const { config: { timeout: seconds }, kernel: { secrets } } = deps;

  const timeout = AbortSignal.timeout(Math.ceil(seconds * 1000));
  const outcome = secrets.mask(await runJob(deps, job, author, AbortSignal.any([stopped, timeout])));
  if (outcome.status !== "interrupted" || !timeout.aborted) return outcome;

  const error = `The job was stopped at its time limit of ${seconds} s. Do less in one firing, or raise cron.timeout.`;
  return { status: "error", output: outcome.output, error };
}

/** Returns the reason, if the result should have been delivered and was not. */
async function deliver(
  { jobs, sendText, notify, onPrompt, kernel: { runner, secrets } }: FiringDeps,
  job: Job,
  author: Principal,
  outcome: JobOutcome,
  stopped: AbortSignal,
): Promise<string | undefined> {
  const target = job.task.deliver === "origin" ? job.origin : job.task.deliver;
  if (target === undefined || target === "local" || outcome.status === "interrupted") return undefined;

  const text = outcome.status === "error"
    ? `The scheduled job "${job.name}" failed:\n${outcome.error}`
    : outcome.output;

  try {
    const stillExists = await jobs.updateFiring(job.id, { outcome });
    if (!stillExists) return undefined;
    if (target !== job.origin && !maySend(author)) throw new Error("The job's owner no longer has send_message.");

    await using scope = new Scope(author, onPrompt);
    await runner.callTool(deliveryTool(sendText), { target, message: secrets.mask(text) }, scope, stopped);
    return undefined;
  } catch (error) {
    const reason = stopped.aborted ? STOPPED : secrets.mask(messageOf(error));
    notify({ level: "warning", message: `The result of the scheduled job ${job.id} was not delivered: ${reason}` });
    return reason;
  }
}

function clipped(text: string): string {
  return clip(text, MAX_TEXT_CHARS, "\n[Cut short. The job's run in the journal has more.]");
}
