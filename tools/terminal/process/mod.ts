import type { TerminalConfig } from "../../../backends/machine/config.ts";
import type { Environment } from "../../../runtime/lib/environment.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import type { Secrets } from "../../../runtime/lib/secrets.ts";
import { defineTool, type Tool } from "../../../runtime/tool/tool.ts";
import type { ProcessActions } from "./process_actions.ts";
import { processCall, processResult } from "./process_call.ts";

export interface ProcessDeps {
  config: TerminalConfig;
  home: string;
  env: Environment;
  secrets: Secrets;
  notify: Notify;
  /** Disposed of when the runtime closes, while its machines can still be reached. */
  closing: AsyncDisposableStack;
}

/** Starts background processes, and reads, feeds and stops them. */
export function processTools(deps: ProcessDeps): Tool[] {
  let loaded: Promise<ProcessActions> | undefined;
  const actions = () => loaded ??= import("./process_actions.ts").then((it) => new it.ProcessActions(deps));

  return [defineTool({
    name: "process",
    description: "Manage background processes, such as servers and watchers. start runs cmd under a name and returns " +
      "at once. logs (or log) reads its output, poll its state, and wait waits for it to exit. stop (or kill) ends it " +
      "and all that it started. write sends data to its input, submit adds a newline, and close ends the input. " +
      "list shows all. Processes end with the run or chat that started them.",
    effects: ["read", "network", "write", "execute"],
    usesMachine: true,
    aliases: { command: "cmd" },
    input: processCall,
    output: processResult,
    intent: async (call, scope, signal) => await (await actions()).intent(call, scope, signal),
    run: async (call, context) => await (await actions()).run(call, context),
  })];
}
