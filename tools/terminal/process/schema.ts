import { z } from "zod";
import { commandTimeout, shellText } from "../../../backends/machine/config.ts";

export const SESSION_ID = /^proc_[0-9a-f]{12}$/;

export const unconfined = z.boolean().optional().describe(
  "Run it outside the sandbox, which needs the user's approval. Use it only after the sandbox has denied something.",
);

/** The arguments of `process`. */
export const processCall = z.strictObject({
  action: z.enum(["start", "logs", "stop", "list", "poll", "log", "wait", "kill", "write", "submit", "close"]),
  name: z.string().min(1).max(200).optional().describe("A name of your choice, given to start."),
  session_id: z.string().min(1).max(200).optional().describe("The id that start returned. It serves as the name does."),
  cmd: shellText.optional().describe("start: the bash command. Do not end it with &."),
  workdir: shellText.optional().describe("start: the folder to run in. Relative to the workspace."),
  pty: z.boolean().optional().describe("start: give it a terminal, for a program that needs one."),
  unconfined,
  tail: z.int().min(0).optional().describe("logs: how many of the last lines. Default: 200."),
  offset: z.int().min(0).optional().describe("log: how many lines to skip. Without it, the last lines are given."),
  limit: z.int().min(0).optional().describe("log: how many lines. Default: 200."),
  timeout: commandTimeout.optional().describe("wait: seconds to wait. The process runs on after that."),
  data: z.string().optional().describe("write, submit: text for its input."),
}).superRefine(({ action, name, session_id, cmd, data }, context) => {
  const reject = (key: string, message: string) => context.addIssue({ code: "custom", path: [key], message });

  if (action === "start") {
    if (!cmd?.trim()) reject("cmd", "start needs a command");
    if (SESSION_ID.test(name ?? session_id ?? "")) reject("name", "A name cannot have the form of a session_id");
  } else if (action !== "list" && name === undefined && session_id === undefined) {
    reject("name", `${action} needs a name or a session_id`);
  }
  if (action === "write" && data === undefined) reject("data", "write needs data");
});

export type Call = z.output<typeof processCall>;

const summary = z.object({
  session_id: z.string(),
  name: z.string(),
  command: z.string(),
  cwd: z.string(),
  pid: z.int(),
  started_at: z.string(),
  uptime_seconds: z.int(),
  status: z.enum(["running", "exited"]),
  exit_code: z.int().optional().describe("Once it has exited. 128 + n after signal n."),
  output_preview: z.string(),
});

/** The results of `process`. Each action gives some of these. */
export const processResult = summary.partial().extend({
  status: z.enum(["running", "exited", "timeout", "killed", "already_exited", "ok", "not_found"]).optional(),
  processes: z.array(summary).optional().describe("list: oldest first."),
  output: z.string().optional().describe("logs, log, wait: stdout and stderr together."),
  total_lines: z.int().optional(),
  showing: z.string().optional(),
  truncated: z.boolean().optional().describe("logs, log: whether older output has been dropped."),
  bytes_written: z.int().optional(),
  error: z.string().optional().describe("With not_found."),
  note: z.string().optional().describe("What the sandbox denied."),
});

export type Result = z.input<typeof processResult>;
