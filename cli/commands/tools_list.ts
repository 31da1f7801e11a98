import type { ToolInfo } from "../../mod.ts";
import { EXIT } from "../exit_status.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { formatTable } from "../ui/format_table.ts";
import { stderr, stdout } from "../ui/output.ts";

export async function toolsList(flags: SharedFlags & { all?: boolean }): Promise<number> {
  await using runtime = await openRuntime(flags);
  await runtime.discoverTools({ all: flags.all });
  const tools = runtime.listTools({ all: flags.all });

  if (flags.json) {
    stdout.json(tools, { compact: true });
  } else if (tools.length === 0) {
    stderr.line("No tool is enabled. Add --all to see them all, and choose some with --toolsets.");
  } else {
    const rows = tools.map((tool) => [tool.name, tool.toolset, tool.effects.join(", ") || "none", stateOf(tool)]);
    stdout.line(formatTable([["TOOL", "TOOLSET", "EFFECTS", "STATE"], ...rows]));

    const processes = Object.entries(runtime.permissions()).map(([name, flags]) => [name, flags.join(" ") || "none"]);
    stdout.line(`\n${formatTable([["PROCESS", "DENO PERMISSIONS"], ...processes])}`);
  }
  return EXIT.success;
}

function stateOf(tool: ToolInfo): string {
  if (!tool.enabled) return "not enabled";
  return tool.available ? "ready" : `unavailable: ${tool.unavailable}`;
}
