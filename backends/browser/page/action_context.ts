import type { ConsoleLog } from "./console_log.ts";
import type { Dialogs } from "./dialogs.ts";
import type { Tabs } from "./tabs.ts";

export interface ActionContext {
  tabs: Tabs;
  dialogs: Dialogs;
  log: ConsoleLog;
  timeoutMs: number;
  /** Aborts when the command ends for any reason, so that nothing happens after it. */
  signal: AbortSignal;
}
