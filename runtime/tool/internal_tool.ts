import type { z } from "zod";
import type { Scope } from "./scope.ts";
import type { Tool } from "./tool.ts";

/**
 * A call that Talaria makes on someone's behalf, such as the one behind a script's `open()`. It goes through the
 * dispatcher and the journal like any other, but is not listed, offered to models or counted as a tool call. Its name
 * has a dot, which no other tool's name can have.
 */
export interface InternalTool<Input extends z.ZodType = z.ZodType> extends Omit<Tool<Input>, "description"> {
  name: `${string}.${string}`;

  /** How long the call may take to finish once it is cancelled, if it needs longer than other calls. */
  cancelGraceMs?: number;

  /**
   * The call that this one is equivalent to. That tool must be enabled, and it is what rules and approvers see.
   * Without one, the policy is not asked, which suits a call that only tells a script about its own run.
   */
  authorizeAs?(args: z.output<Input>, scope: Scope): { tool: string; args: unknown } | undefined;
}
