import { ToolError } from "../../runtime/lib/errors.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import type { Todo, TodoChange } from "./mod.ts";

const STATE_KEY = "todo";

/** Every call returns the whole list, and the journal keeps each result. */
const MAX_ITEMS = 256;

export function readTodos(scope: Scope) {
  const todos = storedIn(scope);

  const summary = { total: todos.length, pending: 0, in_progress: 0, completed: 0, cancelled: 0 };
  for (const { status } of todos) summary[status]++;

  return { todos, summary };
}

/** Makes all of the changes or none. An id that comes twice is one item, and its later fields win. */
export function writeTodos(scope: Scope, changes: TodoChange[], { merge }: { merge: boolean }): void {
  const items = new Map(merge ? storedIn(scope).map((item) => [item.id, item]) : []);

  for (const change of changes) {
    const id = String(change.id);
    const before = items.get(id);

    const content = change.content ?? before?.content;
    if (content === undefined) {
      const advice = merge ? "Call todo with no arguments for the ids." : "To update an item by id, set merge.";
      throw new ToolError("invalid_arguments", `The new item ${JSON.stringify(id)} needs content. ${advice}`);
    }
    items.set(id, { id, content, status: change.status ?? before?.status ?? "pending" });
  }

  if (items.size > MAX_ITEMS) {
    const problem = `The list would have ${items.size} items, and the limit is ${MAX_ITEMS}.`;
    throw new ToolError("limit_exceeded", `${problem} Write it again without merge, leaving out what is finished.`);
  }
  scope.state.set(STATE_KEY, [...items.values()]);
}

function storedIn(scope: Scope): Todo[] {
  return scope.state.get(STATE_KEY) as Todo[] | undefined ?? [];
}
