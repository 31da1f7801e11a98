import { runResult, type ScriptRequest, scriptRequest } from "../../runtime/runs/script.ts";
import type { Scope, ScriptRunner } from "../../runtime/tool/scope.ts";
import { defineTool, type Intent, type Tool } from "../../runtime/tool/tool.ts";
import { describeExecuteCode, SUMMARY } from "./description.ts";

interface Deps {
  intent(script: ScriptRequest, scope: Scope): Intent;
  execute: ScriptRunner;
}

export function codeExecutionTools({ intent, execute }: Deps): Tool[] {
  return [defineTool({
    name: "execute_code",
    description: SUMMARY,
    describeBeside: describeExecuteCode,
    // The sandbox can do nothing by itself, and each call that it makes is judged on its own. So the tool stays under
    // safe, where `intent` refuses the one engine that executes.
    effects: [],
    intent,
    scriptable: false,
    input: scriptRequest,
    output: runResult,
    run: (script, context) => (context.scope.runScript ?? execute)(script, context),
  })];
}
