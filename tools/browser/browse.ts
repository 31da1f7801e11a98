import { z } from "zod";
import type { BrowserLease, PageState } from "../../backends/browser/lease.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";

/** Waits for exclusive use of the scope's browser, runs `work`, and adds the fields of `pageResult`. */
export type Browse = <Fields extends object>(
  context: ToolContext,
  work: (lease: BrowserLease) => Promise<Fields>,
) => Promise<Fields & PageState & { success: boolean }>;

export const READ_EFFECTS = ["network", "read"] as const;
export const WRITE_EFFECTS = ["network", "read", "write"] as const;

export const pageResult = z.object({
  success: z.boolean(),
  url: z.string(),
  title: z.string(),
  // The items are untyped because their shape would be repeated in every tool's signature, which costs tokens.
  dialogs: z.array(z.unknown()).optional().describe("Those that were answered for you."),
  pending_dialogs: z.array(z.unknown()).optional().describe("Those that wait for browser_dialog."),
});
