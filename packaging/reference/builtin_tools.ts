import { createRuntime, defineTool, z } from "../../mod.ts";
import { toolSchema } from "../../runtime/tool/catalog.ts";
import type { ListedTool, Scope } from "../../runtime/tool/scope.ts";
import type { Tool } from "../../runtime/tool/tool.ts";
import type { Schema } from "./fields.ts";

export interface BuiltinTool extends Pick<Tool, "name" | "description" | "effects" | "aliases" | "scriptable"> {
  toolset: string;
  input: Schema;
  output?: Schema;
}

/** Every built-in tool as configured by an empty home folder, including those that cannot work on this machine. */
export async function builtinTools(): Promise<BuiltinTool[]> {
  // No listing of a runtime has aliases, or the schemas of a tool that lacks its key. A call's scope has the tools.
  let tools: ReadonlyMap<string, ListedTool> = new Map();
  const look = defineTool({
    name: "look",
    description: "Notes the tools of its scope.",
    effects: [],
    input: z.object({}),
    run: (_, { scope }) => (tools = (scope as Scope).enabled.tools).size,
  });

  await using stack = new AsyncDisposableStack();
  const home = stack.adopt(await Deno.makeTempDir(), (path) => Deno.remove(path, { recursive: true }));
  const runtime = stack.use(await createRuntime({ home, toolsets: ["all", "kanban"], tools: [look] }));
  await runtime.callTool(look.name);

  return runtime.listTools({ all: true }).filter(({ name }) => name !== look.name).map(({ name, toolset }) => {
    const tool = tools.get(name);
    if (!tool) throw new Error(`"all" leaves out the toolset ${toolset}. Name it in ${import.meta.filename}.`);

    const { description, effects, aliases, scriptable } = tool;
    const { input_schema: input, output_schema: output } = toolSchema(tool);
    return { name, toolset, description, effects, aliases, scriptable, input, output };
  });
}
