import type { Kernel } from "../../kernel.ts";
import { abridge, stringifyJson } from "../../lib/json.ts";
import { exceedsBytes } from "../../lib/limits.ts";
import type { ToolMessage } from "../agent/message.ts";
import type { ScriptCall } from "./trajectory.ts";
import { MAX_LOADABLE_BYTES } from "./trajectory_line.ts";

/** The rest of a line is the conversation's. */
const MAX_BYTES = MAX_LOADABLE_BYTES / 2;

/** Ever shorter lengths for arguments and results. */
const VALUE_CHARS = [Infinity, 2000, 1000, 500, 200, 80];

type Call = Omit<ScriptCall, "arguments" | "result"> & { arguments: unknown; result: unknown };
type Sources = Pick<Kernel, "registry" | "journal" | "viewer">;

/** The tool calls made inside a row's scripts. When they are many, their values are cut, and then the later ones go. */
export function scriptCallsOf(results: readonly ToolMessage[], sources: Sources): ScriptCall[] {
  const calls = results.flatMap((result) => callsIn(result, sources));
  const fits = (shown: ScriptCall[]) => !exceedsBytes(JSON.stringify(shown), MAX_BYTES);
  let shown: ScriptCall[] = [];

  for (const chars of VALUE_CHARS) {
    const text = (value: unknown) => stringifyJson(abridge(value, chars));

    shown = calls.map((call) => ({ ...call, arguments: text(call.arguments), result: text(call.result) }));
    if (fits(shown)) return shown;
  }

  while (!fits(shown)) shown = shown.slice(0, shown.length * 0.9);
  return shown;
}

function callsIn({ tool_call_id, run_id }: ToolMessage, { registry, journal, viewer }: Sources): Call[] {
  const run = run_id === undefined ? undefined : journal.index.find(run_id);
  if (!run) return [];

  const calls = viewer.calls(run).filter(({ tool }) => !registry.internalTools.has(tool));
  return calls.map(({ tool, arguments: args, status, result, error }) => ({
    tool_call_id,
    run_id: run.id,
    name: tool,
    arguments: args,
    result: status === "success"
      ? result
      : { error: error?.message ?? "It was interrupted.", error_code: error?.code ?? null },
    failed: status !== "success",
  }));
}
