import { clip } from "../../runtime/lib/text.ts";
import {
  runResult,
  ScopeWithScriptRunner,
  type ScriptRequest,
  scriptRequest,
  type ScriptRunner,
} from "../../runtime/runs/script.ts";
import { packageNameOf } from "../../runtime/sandbox/packages/names.ts";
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
tools.name({...}) or await _call_tool("name", {...}); Promise.all for parallel calls. A failed call raises ToolError, \
which has a code. display(x) shows you and the user an image (a path, bytes, a figure, an MCP \
attachment) or a DataFrame; so does plt.show(). These names, and inputs, are globals.`;

const LIMITS = `There are no sockets and no input(). Each run starts clean, unless it names a session: runs with the \
same session share their variables.`;

const NATIVE_ENGINE = `Leave engine out, unless the script needs sockets or a package of the terminal's own python3. \
Then set it to "native", which may need approval.`;

const PURE_PACKAGES = "numpy, requests, httpx, bs4, openpyxl, pypdf, pydantic, dateutil, tabulate";
const COMPILED_PACKAGES = "pandas, matplotlib, scipy, sklearn, PIL, pyarrow, docx, yaml, lxml";

const MAX_PACKAGES_CHARS = 300;

function describePackages({ packages, autoInstall }: Deps, hasTerminal: boolean): string {
  const examples = hasTerminal ? `${COMPILED_PACKAGES}, ${PURE_PACKAGES}` : PURE_PACKAGES;
  const configured = clip(packages.map(packageNameOf).join(", "), MAX_PACKAGES_CHARS);

  return [
    "Python has its standard library, with asyncio and threads.",
    configured && `It also has ${configured}.`,
    autoInstall && `Well-known packages are installed on import, such as ${examples}.`,
    autoInstall && !hasTerminal && "Other compiled ones, such as pandas, may be unavailable.",
    "Name any other package in packages, and the user is asked. Do not run pip.",
  ].filter(Boolean).join(" ");
}

/** The description of `execute_code`. It mentions only the features that the enabled tools allow. */
function describeExecuteCode(tools: readonly ToolSchema[], callerTools: readonly ToolSchema[], deps: Deps): string {
  const has = (name: string) => tools.some((tool) => tool.name === name);

  const python = [describePackages(deps, has("terminal"))];
  if (has("read_file")) {
    python.push(`open(), pathlib and glob ${has("write_file") ? "read and write" : "read"} the workspace.`);
  }
  if (has("terminal")) python.push("subprocess runs programs through terminal.");
  if (has("http_request")) python.push("urllib.request, requests and httpx work, as does fetch in JavaScript.");

  const javascript = [
    `JavaScript can import or require Node's modules (${has("read_file") ? "fs, " : ""}path, crypto and so on)`,
    has("read_file") && "files in the workspace",
    `and pure-JavaScript npm packages${deps.autoInstall ? ", such as zod and lodash" : " that are named in packages"}.`,
  ].filter(Boolean).join(", ");

  const native = has("terminal") ? [NATIVE_ENGINE] : [];
  const listing = tools.length + callerTools.length > 0
    ? [
      "Tools (? marks optional):",
      ...listTools([...callerTools, ...tools], (name) => has(name) && deps.isBuiltIn(name)),
    ]
    : ["No tool is enabled."];
  return [SUMMARY, CALLING_TOOLS, [...python, javascript, LIMITS].join(" "), ...native, listing.join("\n")].join(
    "\n\n",
  );
}

interface Deps {
  intent(script: ScriptRequest, scope: Scope): Intent;
  execute: ScriptRunner;
  /** `sandbox.python.packages`. */
  packages: readonly string[];
  autoInstall: boolean;
  isBuiltIn(tool: string): boolean;
}

export function codeExecutionTools(deps: Deps): Tool[] {
  const { intent, execute } = deps;

  return [defineTool({
    name: "execute_code",
    description: SUMMARY,
    describeWithTools: (tools, callerTools = []) => describeExecuteCode(tools, callerTools, deps),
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
