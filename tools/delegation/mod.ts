import { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import type { DelegationDeps } from "./delegate.ts";
import { childReport, type ChildTask, childTask } from "./schemas.ts";

const MAX_TASKS = 100;

const request = childTask.partial().extend({
  goal: z.string().optional().describe("What the child is to do."),
  tasks: z.array(childTask).max(MAX_TASKS).optional().describe("Several tasks, in place of goal."),
});

export function delegationTools(deps: DelegationDeps): Tool[] {
  return [defineTool({
    name: "delegate_task",
    description: "Hand tasks to child agents, which start with a blank history and report back. " +
      `${deps.config.max_concurrent_children} work at once, in your workspace, and the rest wait their turn.`,
    // Each call of a child is judged separately. These effects stop a resumed run from starting the children again.
    effects: ["read", "network", "write", "execute"],
    writtenText: () => undefined,
    aliases: { max_iterations: null },
    input: request,
    output: z.object({ results: z.array(childReport), total_duration_seconds: z.number() }),

    async run(args, context) {
      const tasks = tasksIn(args);
      const { delegate } = await import("./delegate.ts");

      const began = Date.now();
      return { results: await delegate(deps, tasks, context), total_duration_seconds: (Date.now() - began) / 1000 };
    },
  })];
}

/** Arguments given next to `tasks` are the defaults for each task. */
function tasksIn({ tasks = [], goal = "", context, toolsets, role }: z.output<typeof request>): ChildTask[] {
  const hasGoal = goal.trim() !== "";
  if (hasGoal === (tasks.length > 0)) {
    throw new ToolError("invalid_arguments", "Give either goal, for one task, or tasks, for several.");
  }

  return (hasGoal ? [{ goal }] : tasks).map((task) => ({
    goal: task.goal,
    context: task.context ?? context,
    toolsets: task.toolsets ?? toolsets,
    role: task.role ?? role,
  }));
}
