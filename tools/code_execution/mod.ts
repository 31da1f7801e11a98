import {
  runResult,
  ScopeWithScriptRunner,
  type ScriptRequest,
  scriptRequest,
  type ScriptRunner,
} from "../../runtime/runs/script.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { signatureOf } from "../../runtime/tool/stubs/help.ts";
import { defineTool, type Intent, type Tool } from "../../runtime/tool/tool.ts";
import type { ToolSchema } from "../../runtime/tool/user_tool.ts";

const SUMMARY = `Run one Python, JavaScript or TypeScript script that calls the other tools, and get back what \
it prints and its last expression. Prefer it to separate calls for loops, for filtering large results, and for steps \
that feed each other.`;

const CALLING_TOOLS =
  `Python: tools.name(arg=...) or _call_tool("name", {...}) returns the result, with objects as dicts. \
For parallel calls use _call_tools([("name", {...}), ...]) or a ThreadPoolExecutor. JavaScript: await \
tools.name({...}) or await _call_tool("name", {...}); Promise.all for parallel calls; no imports. A failed call raises \
ToolError, which has a code. These names, and inputs, are globals.`;

const LIMITS = `There are no sockets, no input() and no multiprocessing. Each run starts clean, unless it names a \
session: runs with the same session share their variables.`;

const NATIVE_ENGINE =
  `For Python that needs installed packages (numpy, torch), sockets or multiprocessing, set engine to \
"native": it runs in the terminal's own python3, with the same globals. It has no sessions, and may need approval.`;

/** The most that the tools' signatures may take in the description. */
const MAX_LISTING_BYTES = 6000;
const MAX_FAMILIES = 20;

/** The description of `execute_code`. It mentions only the features that the enabled tools allow. */
function describeExecuteCode(tools: readonly ToolSchema[]): string {
  const has = (name: string) => tools.some((tool) => tool.name === name);

  const python = ["Python has its standard library, with asyncio and threads."];
  if (has("read_file")) {
    python.push(`open(), pathlib and glob ${has("write_file") ? "read and write" : "read"} the workspace.`);
  }
  if (has("terminal")) python.push("subprocess runs programs through terminal.");
  if (has("http_request")) python.push("urllib.request and requests work, as does fetch in JavaScript.");

  const native = has("terminal") ? [NATIVE_ENGINE] : [];
  const listing = tools.length > 0 ? ["Tools (? marks optional):", ...signatures(tools)] : ["No tool is enabled."];
  return [SUMMARY, CALLING_TOOLS, [...python, LIMITS].join(" "), ...native, listing.join("\n")].join("\n\n");
}

function signatures(tools: readonly ToolSchema[]): string[] {
  let bytesLeft = MAX_LISTING_BYTES;
  const lines = tools.values().map(signatureOf);
  const fitting: string[] = [];

  for (const line of lines) {
    if ((bytesLeft -= new TextEncoder().encode(line).length + 1) < 0) break;
    fitting.push(line);
  }
  if (fitting.length === tools.length) return fitting;

  const rest = tools.slice(fitting.length);
  const families = Array.from(Map.groupBy(rest, ({ name }) => /^(mcp_)?[^_]*/.exec(name)![0]))
    .sort(([, a], [, b]) => b.length - a.length).slice(0, MAX_FAMILIES)
    .map(([start, { length }]) => `${start.slice(0, 40)}… (${length})`);
  const hint =
    "Find them with search_tools(query), and read their schemas with describe_tools(names). Scripts can call both.";
  return [...fitting, `And ${rest.length} more: ${families.join(", ")}. ${hint}`];
}

interface Deps {
  intent(script: ScriptRequest, scope: Scope): Intent;
  execute: ScriptRunner;
}

export function codeExecutionTools({ intent, execute }: Deps): Tool[] {
  return [defineTool({
    name: "execute_code",
    description: SUMMARY,
    describeWithTools: describeExecuteCode,
    // The sandbox can do nothing by itself, and each call that it makes is authorized separately. So the tool stays
    // available under `safe`, where `intent` denies the native engine.
    effects: [],
    intent,
    // The runner looks at the script's text.
    writtenText: () => undefined,
    scriptable: false,
    input: scriptRequest,
    output: runResult,
    run: (script, context) =>
      context.scope instanceof ScopeWithScriptRunner
        ? context.scope.runScript(script, context)
        : execute(script, context),
  })];
}
