import type { ToolSchema } from "../../runtime/catalog.ts";
import { signatureOf } from "../../runtime/stubs/signature.ts";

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

/** What a model is told, given the tools that its scripts can call. It is promised nothing that they would not allow. */
export function describeExecuteCode(tools: readonly ToolSchema[]): string {
  const has = (name: string) => tools.some((tool) => tool.name === name);

  const python = ["Python has its standard library, with asyncio and threads."];
  if (has("read_file")) {
    python.push(`open(), pathlib and glob ${has("write_file") ? "read and write" : "read"} the workspace.`);
  }
  if (has("terminal")) python.push("subprocess runs programs through terminal.");

  const native = has("terminal") ? [NATIVE] : [];
  const listing = tools.length > 0 ? ["Tools (? marks optional):", ...tools.map(signatureOf)] : ["No tool is enabled."];
  return [SUMMARY, CALLING, [...python, LIMITS].join(" "), ...native, listing.join("\n")].join("\n\n");
}
