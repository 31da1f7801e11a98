import { z } from "zod";
import type { CallEvent, CallObserver } from "../../runtime/dispatch.ts";
import { abridge, stringifyJson } from "../../runtime/lib/json.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import type { Rules } from "../../runtime/policy/rules.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";

const HISTORY_LENGTH = 100;
const MAX_ARGUMENT_CHARS = 2000;

/** Keeps each scope's latest calls with secrets masked. It also logs them if `debugging` was enabled by name. */
export class CallHistory {
  readonly #secrets: Secrets;
  readonly #recent = new WeakMap<Scope, CallEvent[]>();

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  observe: CallObserver = (event, scope) => {
    const logged = scope.enabled.named.has("debugging");
    if (!logged && !scope.enabled.tools.has("debug_calls")) return;

    const masked = this.#secrets.mask(event);
    const shown = { ...masked, arguments: abridge(masked.arguments, MAX_ARGUMENT_CHARS) };
    if (logged) console.error("%s", stringifyJson({ time: new Date().toISOString(), event: "call", ...shown }));

    const recent = this.#recent.getOrInsert(scope, []);
    if (recent.push(shown) > HISTORY_LENGTH) recent.shift();
  };

  latest(scope: Scope, count: number): CallEvent[] {
    return this.#recent.get(scope)?.slice(-count) ?? [];
  }
}

interface Deps {
  history: CallHistory;
  /** The operator's current rules, with secrets masked. */
  rules(): Rules["lists"];
  /** The Deno flags of each process that serves a scope's tools. */
  permissions(scope: Scope): Record<string, string[]>;
}

const patterns = z.array(z.string());

export function debuggingTools({ history, rules, permissions }: Deps): Tool[] {
  const calls = defineTool({
    name: "debug_calls",
    description: "List the latest tool calls of this run or session, oldest first, each with its verdict and timing.",
    effects: [],
    input: z.strictObject({ limit: z.int().min(1).max(HISTORY_LENGTH).default(20).describe("How many to list.") }),
    output: z.object({
      calls: z.array(z.object({
        run_id: z.string(),
        call: z.int(),
        tool: z.string(),
        arguments: z.unknown().describe("As JSON text, cut short, if they are long."),
        verdict: z.string().optional().describe("allow or deny; or once, session or always after a question."),
        reason: z.string().optional(),
        error: z.object({ code: z.string(), message: z.string() }).optional(),
        duration_ms: z.number(),
      })),
    }),
    run: ({ limit }, { scope }) => ({ calls: history.latest(scope, limit) }),
  });

  const policy = defineTool({
    name: "debug_policy",
    description: "Show the policy in force: the enabled tools, the operator's rules, and the Deno permissions.",
    effects: [],
    input: z.strictObject({}),
    output: z.object({
      workspace: z.string(),
      safe: z.boolean(),
      tools: z.array(z.string()),
      rules: z.object({ always_deny: patterns, always_allow: patterns, require_confirmation: patterns }),
      permissions: z.record(z.string(), z.array(z.string())).describe("The Deno flags of each process."),
    }),
    run: (_args, { scope }) => ({
      workspace: scope.machine.workspace,
      safe: scope.enabled.safe,
      tools: [...scope.enabled.tools.keys()],
      rules: rules(),
      permissions: permissions(scope),
    }),
  });

  return [calls, policy];
}
