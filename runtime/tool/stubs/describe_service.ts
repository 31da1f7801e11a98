import { z } from "zod";
import { scriptToolSchemas } from "../catalog.ts";
import type { InternalTool } from "../internal_tool.ts";
import type { ToolSources } from "../tool_sources.ts";
import { signatureOf } from "./signature.ts";

const input = z.strictObject({ name: z.string().optional() });

/** What `dir(tools)` and `help(tools.x)` ask: the signature of each tool; or, given a name, that tool's whole help. */
export const describeService = (sources: ToolSources): InternalTool<typeof input> => ({
  name: "tools.describe",
  effects: [],
  input,

  async run({ name }, { scope, signal }) {
    await sources.discover(scope.enabled, signal);
    const schemas = scriptToolSchemas(scope.enabled);
    if (name === undefined) return Object.fromEntries(schemas.map((schema) => [schema.name, signatureOf(schema)]));

    const { toolHelp } = await import("./tool_help.ts");
    const schema = schemas.find((schema) => schema.name === name);
    return schema ? { [name]: `${signatureOf(schema)}\n\n${toolHelp(schema)}` } : {};
  },
});
