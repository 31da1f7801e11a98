import { parseArguments } from "./arguments.ts";
import { checkDepth, stringifyJson } from "./json.ts";
import { exceedsBytes, MAX_FRAME_BYTES, MIB } from "./limits.ts";
import { nearest } from "./nearest.ts";
import type { Policy } from "./policy/policy.ts";
import type { Registry } from "./registry.ts";
import type { RunLog } from "./runs/run_log.ts";
import type { Scope } from "./scope.ts";
import { changesTheWorld, type Tool } from "./tool.ts";
import { messageOf, ToolError } from "./tool_error.ts";
import { untilAborted } from "./until_aborted.ts";

/** How long a cancelled call has to wind up. A tool that ignores its signal is then left behind. */
const CANCEL_GRACE_MS = 500;

export interface Call {
  /** Tells this call from the others in its log. */
  id: number;
  tool: string;
  args: unknown;
  fromScript: boolean;
  scope: Scope;
  log: RunLog;
  signal: AbortSignal;
}

/** The one door to every tool: enabled? → validate → policy → journal → run → journal. */
export class Dispatcher {
  readonly #registry: Registry;
  readonly #policy: Policy;

  constructor(registry: Registry, policy: Policy) {
    this.#registry = registry;
    this.#policy = policy;
  }

  /** Resolves to the result as JSON, the very text that the journal holds. Rejects only with a `ToolError`. */
  async dispatch(call: Call): Promise<string> {
    const { id, log } = call;

    try {
      log.append("call", id, `{"tool":${JSON.stringify(call.tool)},"args":${encode(call.args, "call")}}`);
      const result = encode(await this.#perform(call), "result");
      log.append("result", id, result);
      return result;
    } catch (thrown) {
      const error = ToolError.from(thrown, call.tool);
      log.append("failure", id, stringifyJson({ code: error.code, message: error.message }));
      throw error;
    }
  }

  async #perform(call: Call): Promise<unknown> {
    const { scope, signal, log } = call;

    const tool = this.#find(call);
    const args = parseArguments(tool, call.args);
    const intent = { effects: tool.effects, ...tool.intent?.(args, scope) };
    this.#policy.admit(intent, scope);

    signal.throwIfAborted();
    if (changesTheWorld(intent.effects)) log.commit();

    const running = tool.run(args, { signal, scope });
    return running instanceof Promise ? await untilAborted(running, signal, CANCEL_GRACE_MS) : running;
  }

  #find({ tool: name, scope, fromScript }: Call): Tool {
    const tool = scope.selection.tools.get(name);

    if (!tool) throw this.#notInScope(name, scope);
    if (fromScript && tool.scriptable === false) {
      throw new ToolError("not_enabled", `A script cannot call ${name}. Do that work in this script instead.`);
    }
    if (tool.unavailable !== undefined) throw new ToolError("unavailable", tool.unavailable);

    return tool;
  }

  #notInScope(name: string, { selection }: Scope): ToolError {
    const registered = this.#registry.tools.get(name);

    if (!registered) {
      const names = nearest(name, selection.tools.keys()).join(", ");
      const hint = names ? `The nearest names are: ${names}.` : "No tool is enabled.";
      return new ToolError("unknown_tool", `No tool is named ${JSON.stringify(name.slice(0, 100))}. ${hint}`);
    }

    const reason = selection.safe && changesTheWorld(registered.tool.effects)
      ? "it can write or execute, which safe rules out"
      : `add its toolset, ${registered.toolset}, to the toolsets in use`;
    return new ToolError("not_enabled", `${name} is not enabled: ${reason}.`);
  }
}

/** Holds a value to the limits of a frame, wherever it is headed. */
function encode(value: unknown, what: "call" | "result"): string {
  let json: string;
  try {
    json = stringifyJson(value);
  } catch (error) {
    const code = what === "call" ? "invalid_arguments" : "failed";
    throw new ToolError(code, `The ${what} is not JSON data: ${messageOf(error)}`);
  }

  if (exceedsBytes(json, MAX_FRAME_BYTES)) {
    const limit = `${MAX_FRAME_BYTES / MIB} MiB`;
    throw new ToolError("limit_exceeded", `The ${what} is larger than ${limit}. Handle the data in smaller parts.`);
  }
  checkDepth(json);
  return json;
}
