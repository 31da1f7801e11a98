import type { ConsoleLog } from "./console_log.ts";
import type { Dialogs } from "./dialogs.ts";
import type { Tabs } from "./tabs.ts";

/** What an action works with. */
export interface ActionContext {
  tabs: Tabs;
  dialogs: Dialogs;
  log: ConsoleLog;
  timeoutMs: number;
  /** Aborts when the command is over, however it ended, so that nothing is done late. */
  signal: AbortSignal;
}
