import type { z } from "zod";
import type { ToolSchema } from "./catalog.ts";
import type { Scope } from "./scope.ts";

export const EFFECTS = ["read", "network", "write", "execute"] as const;

/** What a call may do outside its run. `write` is any change, messages included. */
export type Effect = typeof EFFECTS[number];

/** A file or folder that a call touches, spelled as the caller spelled it. */
export interface PathAccess {
  path: string;
  access: "read" | "write";
  /** `false` if the call acts on a link itself, and not on what the link leads to. */
  follow?: boolean;
}

/** What one call is about to do. The policy judges this, and so knows no tool by name. */
export interface Intent {
  effects: readonly Effect[];
  /** Shell text that the call will run. */
  command?: string;
  /** The folder that `command` starts in, if it is not the workspace. */
  cwd?: string;
  /** Text that `command` will read. */
  stdin?: string;
  /** The call runs code that cannot be judged, with all the powers of a command at the scope's site. */
  opaque?: boolean;
  paths?: readonly PathAccess[];
  /** Other calls that this one amounts to as well. A rule that denies one, or asks about it, holds for this one. */
  implies?: readonly { tool: string; args: unknown }[];
  /** A URL of the caller's choosing, at which the call means to change something. */
  sendsTo?: string;
  /** What the call must ask the user before it runs, and the answers to offer. */
  ask?: { question: string; choices: readonly string[] };
}

export interface ToolContext {
  /** Aborts when the caller gives up: a timeout, a cancellation, or the end of the run. */
  signal: AbortSignal;
  scope: Scope;
  /** The real paths that the policy has let this one call use, beyond the standing permissions. */
  granted: readonly PathAccess[];
  /** What the user said, if the call's intent had something to `ask`. */
  answer?: string;
}

export interface Tool<Input extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType> {
  name: string;
  /** What a model is told about the tool. */
  description: string;
  /** Takes the place of `description` for a model, given the tools that its scripts can call. */
  describeBeside?(tools: readonly ToolSchema[]): string;
  /** Text for the system prompt of a chat that has this tool, such as what the tool has stored. */
  briefing?(scope: Scope): Promise<string | undefined>;
  /** The most that any call may do. */
  effects: readonly Effect[];
  /** Its `intent` tells which calls only read. It stays under `safe`, where the policy refuses the others. */
  isPartlySafe?: boolean;
  input: Input;
  output?: Output;
  /** Other spellings of arguments, mapped to the schema's own. `null` accepts an argument and ignores it. */
  aliases?: Readonly<Record<string, string | null>>;
  /** Why the tool cannot work as things are set up, and what to install or set. */
  unavailable?: string;
  /** Its paths and commands are those of the terminal backend, which is reached before `intent` is asked. */
  onSite?: boolean;
  /** For an `onSite` tool: whether this call has any of those. If not, it works while the backend is away. */
  needsSite?(args: z.output<Input>): boolean;
  /** Any scope may call it, though only one that names it lists it. It must tell of nothing but that scope. */
  isAmbient?: boolean;
  /** `false` keeps the tool from scripts. */
  scriptable?: boolean;
  /** Refines `effects` for one call. */
  intent?(args: z.output<Input>, scope: Scope, signal: AbortSignal): Partial<Intent> | Promise<Partial<Intent>>;
  run(args: z.output<Input>, context: ToolContext): z.input<Output> | Promise<z.input<Output>>;
}

/** The names that model providers and MCP all accept. */
const TOOL_NAME = /^[\w-]{1,64}$/;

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
export function defineTool<Input extends z.ZodType, Output extends z.ZodType = z.ZodUnknown>(
  tool: Tool<Input, Output>,
): Tool<Input, Output> {
  const { name, effects, input, run } = tool;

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

  return tool;
}

/** Whether these effects reach beyond looking: such calls are barred under `safe`, and never repeated. */
export function changesTheWorld(effects: readonly Effect[]): boolean {
  return effects.includes("write") || effects.includes("execute");
}
