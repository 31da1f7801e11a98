import type { ToolSchema } from "../../runtime/tool/catalog.ts";
import { signatureOf } from "../../runtime/tool/stubs/signature.ts";

export const SUMMARY = `Run one Python, JavaScript or TypeScript script that calls the other tools, and get back what \
it prints and its last expression. Prefer it to separate calls for loops, for filtering large results, and for steps \
that feed each other.`;

const CALLING = `Python: tools.name(arg=...) or _call_tool("name", {...}) returns the result, with objects as dicts. \
For parallel calls use _call_tools([("name", {...}), ...]) or a ThreadPoolExecutor. JavaScript: await \
tools.name({...}) or await _call_tool("name", {...}); Promise.all for parallel calls; no imports. A failed call raises \
ToolError, which has a code. These names, and inputs, are globals.`;

const LIMITS = `There are no sockets, no input() and no multiprocessing. Each run starts clean, unless it names a \
session: runs with the same session share their variables.`;

const NATIVE = `For Python that needs installed packages (numpy, torch), sockets or multiprocessing, set engine to \
"native": it runs in the terminal's own python3, with the same globals. It has no sessions, and may need approval.`;

/** However many tools there are, their signatures take no more than this. */
const MAX_LISTING_BYTES = 6000;
const MAX_FAMILIES = 20;

/** What a model is told, given the tools that its scripts can call. It is promised nothing that they would not allow. */
export function describeExecuteCode(tools: readonly ToolSchema[]): string {
  const has = (name: string) => tools.some((tool) => tool.name === name);

  const python = ["Python has its standard library, with asyncio and threads."];
  if (has("read_file")) {
    python.push(`open(), pathlib and glob ${has("write_file") ? "read and write" : "read"} the workspace.`);
  }
  if (has("terminal")) python.push("subprocess runs programs through terminal.");
  if (has("http_request")) python.push("urllib.request and requests work, as does fetch in JavaScript.");

  const native = has("terminal") ? [NATIVE] : [];
  const listing = tools.length > 0 ? ["Tools (? marks optional):", ...signatures(tools)] : ["No tool is enabled."];
  return [SUMMARY, CALLING, [...python, LIMITS].join(" "), ...native, listing.join("\n")].join("\n\n");
}

function signatures(tools: readonly ToolSchema[]): string[] {
  let room = MAX_LISTING_BYTES;
  const lines = tools.values().map(signatureOf);
  const fitting: string[] = [];

  for (const line of lines) {
    if ((room -= new TextEncoder().encode(line).length + 1) < 0) break;
    fitting.push(line);
  }
  if (fitting.length === tools.length) return fitting;

  const rest = tools.slice(fitting.length);
  const families = Array.from(Map.groupBy(rest, ({ name }) => /^(mcp_)?[^_]*/.exec(name)![0]))
    .sort(([, a], [, b]) => b.length - a.length).slice(0, MAX_FAMILIES)
    .map(([start, { length }]) => `${start.slice(0, 40)}… (${length})`);
  const finding =
    "Find them with search_tools(query), and read their schemas with describe_tools(names). Scripts can call both.";
  return [...fitting, `And ${rest.length} more: ${families.join(", ")}. ${finding}`];
}
