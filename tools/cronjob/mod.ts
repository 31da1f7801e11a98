import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import type { CronjobDeps } from "./context.ts";
import { cronjobInput, cronjobOutput } from "./schemas.ts";

export function cronjobTools(deps: CronjobDeps): Tool[] {
  return [defineTool({
    name: "cronjob",
    description: "Schedule a prompt or a script, and manage your jobs. create needs schedule, and prompt or code. " +
      "update changes only what is given; an empty value clears. run fires a job now, apart from its schedule. " +
      "A job's output is delivered unless it is empty or [SILENT].",
    effects: ["read", "write"],
    isPartlySafe: true,
    input: cronjobInput,
    output: cronjobOutput,
    aliases: {
      id: "job_id",
      cron: "schedule",
      tz: "timezone",
      task: "prompt",
      target: "deliver",
      skill: "skills",
      toolsets: "enabled_toolsets",
      include_disabled: null,
    },

    intent: ({ action }) => action === "list" ? { effects: ["read"] } : {},
    run: async (request, context) => (await import("./actions.ts")).act(deps, request, context),
  })];
}
