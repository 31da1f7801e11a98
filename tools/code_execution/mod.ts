import { basename } from "node:path";
import { clip } from "../../runtime/lib/text.ts";
import {
  runResult,
  ScopeWithScriptRunner,
  type ScriptRequest,
  scriptRequest,
  type ScriptRunner,
} from "../../runtime/runs/script.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { defineTool, type Intent, type Tool } from "../../runtime/tool/tool.ts";
import type { ToolSchema } from "../../runtime/tool/user_tool.ts";
import { listTools } from "./tool_listing.ts";

const SUMMARY = `Run one Python, JavaScript or TypeScript script that calls the other tools, and get back what \
it prints and its last expression. Prefer it to separate calls for loops, for filtering large results, and for steps \
that feed each other.`;

const CALLING_TOOLS =
  `Python: tools.name(arg=...) or _call_tool("name", {...}) returns the result, with objects as dicts. \
For parallel calls use _call_tools([("name", {...}), ...]) or a ThreadPoolExecutor. JavaScript: await \
tools.name({...}) or await _call_tool("name", {...}); Promise.all for parallel calls; Node's path, util, crypto, \
child_process and the like can be imported, but not fs or npm packages. A failed call raises ToolError, \
which has a code. display(x) shows you and the user an image (a path, bytes, a figure, an MCP \
attachment) or a DataFrame; so does plt.show(). These names, and inputs, are globals.`;

const LIMITS = `There are no sockets, no input() and no multiprocessing. Each run starts clean, unless it names a \
session: runs with the same session share their variables.`;

const NATIVE_ENGINE = `For Python that needs other packages (numpy, torch), sockets or multiprocessing, set engine to \
"native": it runs in the terminal's own python3, with the same globals. It has no sessions, and may need approval.`;

const MAX_PACKAGES_CHARS = 300;

/** The description of `execute_code`. It mentions only the features that the enabled tools allow. */
function describeExecuteCode(tools: readonly ToolSchema[], { packages, isBuiltIn }: Deps): string {
  const has = (name: string) => tools.some((tool) => tool.name === name);

  const importable = new Set([...has("http_request") ? ["requests"] : [], ...packages.map(packageName)]);
  const others = importable.size === 0
    ? "no other package"
    : `only these packages: ${clip([...importable].join(", "), MAX_PACKAGES_CHARS)}`;

  const python = [`Python has its standard library, with asyncio and threads, and ${others}.`];
  if (has("read_file")) {
    python.push(`open(), pathlib and glob ${has("write_file") ? "read and write" : "read"} the workspace.`);
  }
  if (has("terminal")) python.push("subprocess runs programs through terminal.");
  if (has("http_request")) python.push("urllib.request and requests work, as does fetch in JavaScript.");

  const native = has("terminal") ? [NATIVE_ENGINE] : [];
  const listing = tools.length > 0
    ? ["Tools (? marks optional):", ...listTools(tools, isBuiltIn)]
    : ["No tool is enabled."];
  return [SUMMARY, CALLING_TOOLS, [...python, LIMITS].join(" "), ...native, listing.join("\n")].join("\n\n");
}

/** The name in a requirement such as `tabulate>=0.9`, or in the path of a wheel. */
function packageName(entry: string): string {
  return entry.endsWith(".whl") ? basename(entry).split("-")[0]! : /^[\w.-]*/.exec(entry)![0];
}

interface Deps {
  intent(script: ScriptRequest, scope: Scope): Intent;
  execute: ScriptRunner;
  /** `sandbox.python.packages`. */
  packages: readonly string[];
  isBuiltIn(tool: string): boolean;
}

export function codeExecutionTools(deps: Deps): Tool[] {
  const { intent, execute } = deps;

  return [defineTool({
    name: "execute_code",
    description: SUMMARY,
    describeWithTools: (tools) => describeExecuteCode(tools, deps),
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
