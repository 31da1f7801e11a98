import { z } from "zod";
import { optionalOrEmpty } from "../../runtime/tool/action_table.ts";

export const DEFAULT_LEASE_SECONDS = 900;

/** Not a `pattern`, as some model providers refuse a schema that has `\p` in one. */
const name = z.string().trim().min(1).max(200).refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), "Use one line of text");
const optionalName = optionalOrEmpty(name);
const text = z.string().max(100_000);
const nonBlank = text.regex(/\S/, "It is blank");
const names = z.union([z.array(name).max(1000), name.transform((one) => [one])]);
const json = z.record(z.string(), z.unknown());
const status = z.enum(["triage", "todo", "ready", "running", "blocked", "done"]);
const time = z.int().describe("Seconds since 1970.");

const board = optionalOrEmpty(name.toLowerCase());
const taskFields = { task_id: optionalName.describe("By default, your own task."), board };
const claimFields = {
  ...taskFields,
  run_id: z.int().optional().describe("From kanban_claim, if you claimed elsewhere."),
};

const card = z.object({
  title: z.string().trim().min(1).max(1000),
  body: text.optional(),
  workspace_kind: z.enum(["scratch", "dir", "worktree"]).default("scratch"),
  workspace_path: z.string().max(4096).optional(),
  max_runtime_seconds: z.int().min(1).max(1e9).optional().describe("No claim lasts longer."),
  skills: names.default([]),
});

export const INPUTS = {
  create: z.strictObject({
    ...card.shape,
    assignee: name.describe("Who is to claim it."),
    parents: names.default([]).describe("Tasks that must be done first."),
    tenant: optionalName,
    priority: z.int().default(0).describe("Higher goes first."),
    triage: z.boolean().default(false).describe("Hold it until kanban_unblock."),
    idempotency_key: optionalName.describe("If a task has this key, it is returned and none is made."),
    board,
  }),
  list: z.strictObject({
    assignee: optionalName,
    status: optionalOrEmpty(status),
    tenant: optionalName,
    limit: z.int().min(1).max(200).default(50),
    offset: z.int().min(0).default(0),
    board,
  }),
  show: z.strictObject(taskFields),
  claim: z.strictObject({
    assignee: optionalName.describe("Only a task that is assigned to this name."),
    tenant: optionalName,
    task_id: optionalName.describe("This task, instead of the next."),
    lease_seconds: z.int().min(1).max(86_400).default(DEFAULT_LEASE_SECONDS),
    board,
  }),
  heartbeat: z.strictObject({ ...claimFields, note: text.optional() }),
  complete: z.strictObject({
    ...claimFields,
    summary: text.optional().describe("What the tasks that follow should know."),
    result: text.optional(),
    metadata: json.optional(),
    created_cards: names.optional().describe("Tasks that you created on the way."),
    artifacts: z.array(z.string().max(4096)).max(1000).optional().describe("Paths of files that you made."),
  }),
  block: z.strictObject({ ...claimFields, reason: nonBlank }),
  unblock: z.strictObject({ task_id: name, board }),
  comment: z.strictObject({ task_id: name, body: nonBlank, author: optionalName, board }),
  link: z.strictObject({ parent_id: name, child_id: name, board }),
};

const taskSummary = z.object({
  id: z.string(),
  title: z.string(),
  status,
  assignee: z.string(),
  tenant: z.string().nullable(),
  priority: z.int(),
  workspace_kind: z.string(),
  workspace_path: z.string().nullable(),
  created_at: time,
  started_at: time.nullable(),
  completed_at: time.nullable(),
  current_run_id: z.int().nullable(),
  claim_expires: time.nullable(),
});

const task = taskSummary.extend({
  board: z.string(),
  body: z.string().nullable(),
  result: z.string().nullable(),
  skills: z.array(z.string()),
  max_runtime_seconds: z.int().nullable(),
  idempotency_key: z.string().nullable(),
});

const run = z.object({
  id: z.int(),
  profile: z.string(),
  status: z.string(),
  outcome: z.string().nullable(),
  summary: z.string().nullable(),
  metadata: json.nullable(),
  started_at: time,
  ended_at: time.nullable(),
});

const ok = z.object({ ok: z.boolean(), task_id: z.string() });
const links = { parents: z.array(z.string()), children: z.array(z.string()) };

export const OUTPUTS = {
  create: ok.extend({ status }),
  list: z.object({ tasks: z.array(taskSummary.extend(links)), count: z.int(), limit: z.int(), truncated: z.boolean() }),
  show: z.object({
    task,
    ...links,
    comments: z.array(z.object({ id: z.int(), author: z.string(), body: z.string(), created_at: time })),
    events: z.array(z.object({ kind: z.string(), payload: json, run_id: z.int().nullable(), created_at: time })),
    runs: z.array(run),
    worker_context: z.string(),
  }),
  claim: z.object({
    ok: z.boolean(),
    task_id: z.string().nullable().describe("null if no task is ready."),
    run_id: z.int().nullable(),
    task: task.nullable(),
    worker_context: z.string().nullable(),
  }),
  heartbeat: ok.extend({ claim_expires: time }),
  complete: ok.extend({ run_id: z.int() }),
  block: ok.extend({ run_id: z.int() }),
  unblock: ok.extend({ status }),
  comment: ok.extend({ comment_id: z.int() }),
  link: z.object({ ok: z.boolean(), parent_id: z.string(), child_id: z.string() }),
};

export type Action = keyof typeof INPUTS;
export type Input<Name extends Action> = z.output<typeof INPUTS[Name]>;
export type Output<Name extends Action> = z.input<typeof OUTPUTS[Name]>;
export type Status = z.output<typeof status>;
export type Card = z.output<typeof card>;
