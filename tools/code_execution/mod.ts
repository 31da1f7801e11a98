import { type RunResult, runResult, type ScriptRequest, scriptRequest } from "../../runtime/runs/script.ts";
import { defineTool, type Tool, type ToolContext } from "../../runtime/tool.ts";

interface Needs {
  execute(script: ScriptRequest, context: ToolContext): Promise<RunResult>;
}

const DESCRIPTION = `Run one Python, JavaScript or TypeScript script that calls the other tools, and get back what it \
prints and its last expression. Prefer it to separate calls for loops, for filtering large results, and for steps that \
feed each other.

Python: _call_tool("name", {...}) or tools.name(arg=...) returns the tool's result. _call_tools([("name", {...}), ...]) \
runs calls in parallel. JavaScript: await _call_tool("name", {...}) or await tools.name({...}); Promise.all runs calls \
in parallel. A failed call raises ToolError, which has a code. These names, and inputs, are globals.

The script has the standard library, and reaches files, programs and the network only through tools.`;

export function codeExecutionTools({ execute }: Needs): Tool[] {
  return [defineTool({
    name: "execute_code",
    description: DESCRIPTION,
    // The sandbox can do nothing by itself, and each call that it makes is judged on its own.
    effects: [],
    scriptable: false,
    input: scriptRequest,
    output: runResult,
    run: execute,
  })];
}
