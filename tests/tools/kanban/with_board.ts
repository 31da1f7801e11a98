import { createRuntime } from "../../../mod.ts";
import { SHARED_CACHE, testRuntime } from "../../support/runtime.ts";

export const OPTIONS = { toolsets: ["kanban"], config: { sandbox: { cache_dir: SHARED_CACHE } } };

/** `kanban.claim(args)` calls `kanban_claim`. */
export function kanbanOf(runtime) {
  return new Proxy({}, { get: (_, action) => (args) => runtime.callTool(`kanban_${action}`, args) });
}

/** A runtime with the kanban tools. `elsewhere` calls them on the same store, each time in a new scope. */
export async function withBoard(options) {
  const t = await testRuntime({ ...OPTIONS, ...options });
  const kanban = kanbanOf(t.runtime);

  async function callTool(name, args) {
    await using runtime = await createRuntime({ ...OPTIONS, home: t.home, workspace: t.workspace });
    return await runtime.callTool(name, args);
  }

  return {
    ...t,
    kanban,
    elsewhere: kanbanOf({ callTool }),
    add: async (title, rest) => (await kanban.create({ title, assignee: "coder", ...rest })).task_id,
    statusOf: async (task_id) => (await kanban.show({ task_id })).task.status,
  };
}

/** Stops the clock at a whole second, until it is disposed of. */
export function stoppedClock() {
  const real = Date.now;
  const clock = { seconds: Math.floor(real() / 1000), [Symbol.dispose]: () => Date.now = real };

  Date.now = () => clock.seconds * 1000;
  return clock;
}
