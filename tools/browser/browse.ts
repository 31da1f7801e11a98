import { z } from "zod";
import type { BrowserLease, PageState } from "../../backends/browser/lease.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";

/** Runs `work` in the scope's browser when its turn comes, and adds what every browser tool's result has. */
export type Browse = <Fields extends object>(
  context: ToolContext,
  work: (turn: BrowserLease) => Promise<Fields>,
) => Promise<Fields & PageState & { success: boolean }>;

export const LOOKS = ["network", "read"] as const;
export const CHANGES = ["network", "read", "write"] as const;

/** What `Browse` adds. */
export const pageResult = z.object({
  success: z.boolean(),
  url: z.string(),
  title: z.string(),
  // Spelled out, their shape would be in every tool's signature, which models pay for.
  dialogs: z.array(z.unknown()).optional().describe("Those that were answered for you."),
  pending_dialogs: z.array(z.unknown()).optional().describe("Those that wait for browser_dialog."),
});
