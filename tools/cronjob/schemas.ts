import { z } from "zod";
import { normalTarget } from "../../backends/messaging/targets.ts";
import { optionalTimeZone } from "../../runtime/apps/cron/config.ts";
import { languageName } from "../../runtime/runs/language.ts";

const name = z.string().max(200);
const names = z.union([z.array(name).max(64), name]).optional();
const time = z.iso.datetime().nullable();

/** A job's `repeat` is shown with these words, so they are accepted as input too. */
const REPEATS = new Map<unknown, number>([["once", 1], ["forever", 0]]);

export const cronjobInput = z.strictObject({
  action: z.enum(["create", "list", "update", "pause", "resume", "remove", "run"]),
  job_id: name.optional().describe("For every action but create and list."),
  schedule: name.optional().describe(
    'Once: "30m", or an ISO timestamp. Repeating: "every 2h", or a cron expression such as "0 9 * * 1-5".',
  ),
  timezone: optionalTimeZone.describe("Such as Europe/Paris."),
  repeat: z.preprocess((given) => REPEATS.get(given) ?? given, z.int()).optional().describe(
    "The most firings. 0 means no limit.",
  ),
  name: name.optional(),
  prompt: z.string().optional().describe("A whole task for a model, which will not see this conversation."),
  code: z.string().optional().describe("A script as for execute_code. Needs no model; with a prompt, feeds it."),
  script: z.string().optional().describe("In place of code: a .py, .js, .ts or .sh file of the workspace."),
  language: languageName.optional(),
  inputs: z.record(z.string(), z.unknown()).optional(),
  no_agent: z.boolean().optional().describe("Run only the script."),
  deliver: name.overwrite(normalTarget).optional().describe(
    "origin (this chat; the default), local (nowhere) or a send_message target.",
  ),
  skills: names.describe("Skills for the model to follow."),
  model: z.union([z.strictObject({ provider: name.nullish(), model: name.nullish() }), name]).optional(),
  context_from: names.describe("Ids of jobs whose last output the model is shown."),
  enabled_toolsets: names.describe("Narrows the job's tools, which are otherwise yours."),
  workdir: z.string().max(4096).optional().describe("The folder of the workspace in which its commands start."),
  reason: name.optional().describe("For pause."),
});

const jobView = z.object({
  job_id: z.string(),
  name: z.string(),
  prompt_preview: z.string(),
  schedule: z.string(),
  timezone: z.string(),
  repeat: z.string().describe('"once", "forever", "3 times", or so many of so many, as in "1/3".'),
  deliver: z.string(),
  enabled: z.boolean(),
  state: z.enum(["scheduled", "paused", "completed"]),
  paused_reason: z.string().nullable(),
  running: z.boolean(),
  next_run_at: time,
  last_run_at: time,
  last_run_id: z.string().nullable(),
  last_status: z.enum(["ok", "error", "interrupted"]).nullable(),
  last_output: z.string().nullable(),
  last_error: z.string().nullable(),
  last_delivery_error: z.string().nullable(),
  script: z.string().optional(),
  code_preview: z.string().optional(),
  no_agent: z.boolean(),
  skills: z.array(z.string()),
  model: z.string().optional(),
  provider: z.string().optional(),
  context_from: z.array(z.string()).optional(),
  enabled_toolsets: z.array(z.string()).optional(),
  workdir: z.string().optional(),
});

export const cronjobOutput = z.object({
  success: z.literal(true),
  message: z.string().optional(),
  job: jobView.optional(),
  jobs: z.array(jobView).optional(),
  count: z.int().optional(),
  removed_job: z.object({ id: z.string(), job_id: z.string(), name: z.string(), schedule: z.string() }).optional(),
  ...jobView.pick({ job_id: true, name: true, schedule: true, repeat: true, deliver: true, next_run_at: true })
    .partial().shape,
});

export type CronjobRequest = z.output<typeof cronjobInput>;
export type CronjobResult = z.output<typeof cronjobOutput>;
export type JobView = z.output<typeof jobView>;
