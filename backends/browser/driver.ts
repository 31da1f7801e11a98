import type { Command, CommandResult } from "./page/page_controller.ts";

/** A browser context, local or remote. Backends differ only in how they implement this. */
export interface Driver extends AsyncDisposable {
  /** Once this is false it stays so, and the context's pages and cookies are gone. */
  readonly isAlive: boolean;
  perform(command: Command, signal: AbortSignal): Promise<CommandResult>;
}
