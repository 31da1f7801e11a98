import { z } from "zod";
import { scriptToolSchemas } from "../catalog.ts";
import type { InternalTool } from "../tool.ts";
import type { ToolSources } from "../tool_sources.ts";
import { signatureOf, toolHelp } from "./help.ts";

const input = z.strictObject({ name: z.string().optional() });

/** Answers `dir(tools)` with each tool's signature, and `help(tools.x)` with one tool's full help. */
export const describeTool = (sources: ToolSources): InternalTool<typeof input> => ({
  name: "tools.describe",
  effects: [],
  input,

  async run({ name }, { scope, signal }) {
    await sources.discover(scope.enabled, signal);
    const schemas = scriptToolSchemas(scope.enabled, scope.callerTools);
    if (name === undefined) return Object.fromEntries(schemas.map((schema) => [schema.name, signatureOf(schema)]));

    const schema = schemas.find((schema) => schema.name === name);
    return schema ? { [name]: `${signatureOf(schema)}\n\n${toolHelp(schema)}` } : {};
  },
});
