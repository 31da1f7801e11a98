import type { Runtime } from "../../mod.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import { EXIT } from "../exit_status.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { stdout } from "../ui/output.ts";
import { UsageError } from "../usage_error.ts";

export async function toolsSchema(flags: SharedFlags, name?: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  await runtime.discoverTools();
  const schemas = runtime.toolSchemas();

  const wanted = name === undefined ? schemas : schemas.find((schema) => schema.name === name);
  if (!wanted) throw new UsageError(whyMissing(runtime, name ?? ""));

  stdout.json(wanted, { compact: flags.json });
  return EXIT.success;
}

function whyMissing(runtime: Runtime, name: string): string {
  const tools = runtime.listTools({ all: true });
  const tool = tools.find((tool) => tool.name === name);

  if (tool?.enabled) return `${name} is unavailable. ${tool.unavailable}`;
  if (tool) return `${name} is not enabled. Add --toolsets ${tool.toolset}.`;

  const similar = nearest(name, tools.map((tool) => tool.name));
  return `There is no tool "${name}". The nearest are: ${similar.join(", ")}.`;
}
