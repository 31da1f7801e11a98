import { type RunResult, runResult, type ScriptRequest, scriptRequest } from "../../runtime/runs/script.ts";
import { defineTool, type Tool, type ToolContext } from "../../runtime/tool.ts";
import { describeExecuteCode, SUMMARY } from "./description.ts";

interface Needs {
  execute(script: ScriptRequest, context: ToolContext): Promise<RunResult>;
}

export function codeExecutionTools({ execute }: Needs): Tool[] {
  return [defineTool({
    name: "execute_code",
    description: SUMMARY,
    describeBeside: describeExecuteCode,
    // The sandbox can do nothing by itself, and each call that it makes is judged on its own.
    effects: [],
    scriptable: false,
    input: scriptRequest,
    output: runResult,
    run: execute,
  })];
}
