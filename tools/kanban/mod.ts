import type { z } from "zod";
import type { Store } from "../../runtime/journal/store/store.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { type Action, type Input, INPUTS, OUTPUTS } from "./schemas.ts";

const DESCRIPTIONS: Record<Action, string> = {
  show: "Read a kanban task with its comments, events, attempts, and what its parents handed on.",
  list: "List a kanban board's tasks, highest priority first.",
  create: "Add a task to a kanban board. It is ready once its parents are done. Nothing starts a worker for it.",
  claim: "Take the next ready kanban task, which nobody else then gets. Complete or block it, " +
    "and call kanban_heartbeat before the lease ends, or it goes back to ready.",
  heartbeat: "Renew the lease on a claimed kanban task.",
  complete: "Mark a kanban task done, with a summary for the tasks that depend on it.",
  block: "Set a kanban task aside until kanban_unblock, and say what it needs.",
  unblock: "Put a kanban task that is blocked or in triage back in line.",
  comment: "Add a comment to a kanban task.",
  link: "Make a kanban task, the child, wait until another, the parent, is done.",
};

const ALIASES: Partial<Record<Action, Tool["aliases"]>> = {
  show: { id: "task_id" },
  list: { include_archived: null },
  create: { description: "body", depends_on: "parents" },
  comment: { comment: "body", text: "body" },
  link: { parent: "parent_id", child: "child_id" },
};

/** The `kanban` toolset. It sees the boards of the caller's own owner. */
export function kanbanTools({ kernel: { store }, env }: { kernel: { store: Store }; env: Environment }): Tool[] {
  /** All calls await one promise, so that they continue in order of arrival. */
  let loading: Promise<typeof import("./actions.ts")> | undefined;

  return (Object.keys(DESCRIPTIONS) as Action[]).map((action) =>
    defineTool<z.ZodType, z.ZodType>({
      name: `kanban_${action}`,
      description: DESCRIPTIONS[action],
      effects: action === "show" || action === "list" ? ["read"] : ["write"],
      input: INPUTS[action],
      output: OUTPUTS[action],
      aliases: ALIASES[action],
      async run(args, { scope, signal }) {
        const { perform } = await (loading ??= import("./actions.ts"));

        signal.throwIfAborted();
        return await store.whenUnlocked(() => perform(action, args as Input<Action>, { store, scope, env }), signal);
      },
    })
  );
}
