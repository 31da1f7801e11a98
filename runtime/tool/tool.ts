import type { z } from "zod";
import type { Effect, PathAccess } from "../process/effects.ts";
import type { ListedTool, Scope } from "./scope.ts";
import { checkTool, type UserIntent, type UserToolContext } from "./user_tool.ts";

export { type Effect, EFFECTS, type PathAccess } from "../process/effects.ts";

export interface Intent extends UserIntent {
  /** Text that `command` will read. */
  stdin?: string;
  /** The call runs code that cannot be judged, with all the powers of a command at the scope's site. */
  opaque?: boolean;
  /** Other calls that this one amounts to as well. A rule that denies one, or asks about it, holds for this one. */
  implies?: readonly { tool: string; args: unknown }[];
  /** A URL of the caller's choosing, at which the call means to change something. */
  sendsTo?: string;
  /** What the call must ask the user before it runs, and the answers to offer. */
  ask?: { question: string; choices: readonly string[] };
}

export interface ToolContext extends UserToolContext {
  scope: Scope;
  /** The real paths that the policy has let this one call use, beyond the standing permissions. */
  granted: readonly PathAccess[];
  /** Where the policy found that each absolute path of the intent leads. */
  realPaths?: ReadonlyMap<string, string>;
  /** Whether it was allowed only because nothing is at its path yet. */
  isProvisional?: boolean;
  /** The run that the call is part of. */
  runId: string;
  /** Whether somebody had to approve this call. */
  wasAsked?: boolean;
  /** What the user said, if the call's intent had something to `ask`. */
  answer?: string;
}

export interface Tool<Input extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType> extends ListedTool {
  input: Input;
  output?: Output;
  needsMachine?(args: z.output<Input>): boolean;
  /** Any scope may call it, though only one that names it lists it. It must tell of nothing but that scope. */
  isAmbient?: boolean;
  intent?(args: z.output<Input>, scope: Scope, signal: AbortSignal): Partial<Intent> | Promise<Partial<Intent>>;
  run(args: z.output<Input>, context: ToolContext): z.input<Output> | Promise<z.input<Output>>;
}

/** Declares a tool that comes with Talaria. */
export function defineTool<Input extends z.ZodType, Output extends z.ZodType = z.ZodUnknown>(
  tool: Tool<Input, Output>,
): Tool<Input, Output> {
  checkTool(tool);
  return tool;
}

/** Whether these effects reach beyond looking: such calls are barred under `safe`, and never repeated. */
export function hasSideEffects(effects: readonly Effect[]): boolean {
  return effects.includes("write") || effects.includes("execute");
}
