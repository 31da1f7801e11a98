import type { z } from "zod";
import type { Scope } from "./scope.ts";
import type { Tool } from "./tool.ts";

/**
 * A call that a script's prelude makes on its behalf, such as the one behind `open()`. It passes through dispatch and the
 * journal like any other, but is not listed, not offered to models, and not counted as a tool call. Its name has a dot,
 * which no tool's can.
 */
export interface InternalTool<Input extends z.ZodType = z.ZodType> extends Omit<Tool<Input>, "description"> {
  name: `${string}.${string}`;

  /**
   * The call that this one amounts to. That tool must be enabled, and it is what rules and approvers see. A service
   * without one only tells a script about its own run, and is not judged.
   */
  authorizeAs?(args: z.output<Input>, scope: Scope): { tool: string; args: unknown };
}
