import { OPERATOR_FOLDER, privateFolder } from "../../../../runtime/process/private_folders.ts";
import { eventually } from "../../../support/processes.ts";
import { testRuntime } from "../../../support/runtime.ts";

/** A test runtime that approves what it is asked, with short ways to call `process`. */
export async function processRuntime(options = {}) {
  const t = await testRuntime({ approve: () => "once", ...options });
  const act = (action, name, more) => t.call("process", { action, name, ...more });

  return {
    ...t,
    act,
    start: (name, cmd, more) => act("start", name, { cmd, ...more }),
    shows: (name, pattern) =>
      eventually(async () => pattern.exec((await act("logs", name)).output), `${name} prints ${pattern}`),
  };
}

/** The folder of a process's record. */
export function recordOf({ session_id }) {
  const base = privateFolder(OPERATOR_FOLDER);
  const roots = [...Deno.readDirSync(base)].filter(({ name }) => name.startsWith("talaria-processes-"));

  for (const { name } of roots) {
    try {
      return Deno.realPathSync(`${base}/${name}/shared/${session_id}`);
    } catch {
      // It is the folder of another test.
    }
  }
}
