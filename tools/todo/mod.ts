import { z } from "zod";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { readTodos, writeTodos } from "./todo_list.ts";

const status = z.enum(["pending", "in_progress", "completed", "cancelled"]);

const item = z.object({ id: z.string(), content: z.string(), status });

const change = z.object({
  id: z.union([z.string().trim().min(1).max(100), z.int()]).describe("Your own name for the item, such as 1."),
  content: z.string().trim().min(1).max(4000).nullish().describe("The task. A new item needs it."),
  status: status.nullish().describe("A new item is pending unless this is given."),
});

export type Todo = z.output<typeof item>;
export type TodoChange = z.output<typeof change>;

/** The `todo` toolset. */
export function todoTools(): Tool[] {
  const todo = defineTool({
    name: "todo",
    description: "Keep a task list for work of several steps, most urgent first. With no arguments, read it. " +
      "Keep one item in_progress, and mark each completed as soon as it is done. Always returns the whole list.",
    effects: [],
    input: z.strictObject({
      todos: z.array(change).optional().describe("The items to write. Leave it out to read."),
      merge: z.boolean().default(false).describe("Update items by id and append new ones, instead of replacing all."),
    }),
    output: z.object({
      todos: z.array(item),
      summary: z.object({
        total: z.int(),
        pending: z.int(),
        in_progress: z.int(),
        completed: z.int(),
        cancelled: z.int(),
      }),
    }),
    run({ todos, merge }, { scope }) {
      if (todos) writeTodos(scope, todos, { merge });
      return readTodos(scope);
    },
  });

  return [todo];
}
