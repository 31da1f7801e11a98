/** A tool as users write it. `tool.ts` adds what only built-in tools need, which is not public. */

import type { z } from "zod";
import { type Effect, EFFECTS, type PathAccess } from "../process/effects.ts";

/** What one call is about to do. The policy judges this, so it need not know tools by name. */
export interface UserIntent {
  effects: readonly Effect[];
  /** Shell text that the call will run. */
  command?: string;
  /** The folder that `command` starts in, if it is not the workspace. */
  cwd?: string;
  paths?: readonly PathAccess[];
}

export interface UserToolContext {
  /** Aborts when the caller gives up: a timeout, a cancellation, or the end of the run. */
  signal: AbortSignal;
  /** Where the call is made. The workspace is an absolute path. */
  scope: { readonly workspace: string };
}

export interface UserTool<Input extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType> {
  name: string;
  /** What a model is told about the tool. */
  description: string;
  /** The most that any call may do. */
  effects: readonly Effect[];
  input: Input;
  output?: Output;
  /** Why the tool cannot work with the current setup, and what to install or set. Models are then not shown it. */
  unavailable?: string;
  /** Refines `effects` for one call. */
  intent?(args: z.output<Input>): Partial<UserIntent> | Promise<Partial<UserIntent>>;
  run(args: z.output<Input>, context: UserToolContext): z.input<Output> | Promise<z.input<Output>>;
}

/** The names that model providers and MCP all accept. */
export const TOOL_NAME = /^[\w-]{1,64}$/;

/**
 * Declares a tool. Its schemas type `run`, validate calls, and describe the tool to models.
 *
 * ```ts
 * const add = defineTool({
 *   name: "add",
 *   description: "Adds two numbers.",
 *   effects: [],
 *   input: z.object({ a: z.number(), b: z.number() }),
 *   run: ({ a, b }) => ({ sum: a + b }),
 * });
 * ```
 */
export function defineUserTool<Input extends z.ZodType, Output extends z.ZodType = z.ZodUnknown>(
  tool: UserTool<Input, Output>,
): UserTool<Input, Output> {
  checkTool(tool);
  return tool;
}

/** Throws a `TypeError` for mistakes that the types would catch, because not every caller checks types. */
export function checkTool({ name, effects, input, run }: Pick<UserTool, "name" | "effects" | "input" | "run">): void {
  if (typeof name !== "string" || !TOOL_NAME.test(name)) {
    throw new TypeError(`${JSON.stringify(name)} is not a tool name: use 1 to 64 letters, digits, "_" or "-".`);
  }
  if (!Array.isArray(effects) || !effects.every((effect) => EFFECTS.includes(effect))) {
    throw new TypeError(`The effects of ${name} must be a list of: ${EFFECTS.join(", ")}. It may be empty.`);
  }
  if (typeof input?.safeParse !== "function") {
    throw new TypeError(`The input of ${name} must be a zod schema, such as z.object({}).`);
  }
  if (typeof run !== "function") throw new TypeError(`${name} needs a run function.`);
}

export interface ToolSchema {
  name: string;
  description: string;
  input_schema: Record<string, unknown>;
  output_schema?: Record<string, unknown>;
}
