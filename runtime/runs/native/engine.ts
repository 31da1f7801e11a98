import { ToolError } from "../../lib/errors.ts";
import { stringifyJson } from "../../lib/json.ts";
import type { Intent } from "../../tool/tool.ts";
import type { EngineDeps } from "../engines.ts";
import type { RunRequest } from "../recording.ts";
import type { Engine } from "../run.ts";
import type { ScriptRequest } from "../script.ts";
import type { NativeJob } from "./native_engine.ts";

export const NATIVE_INTENT: Intent = { effects: ["execute"], opaque: true };

/** Runs a script outside the sandbox. `toJudge` is what the policy is shown, unless it has admitted the script already. */
export function nativeEngine(
  { native, dispatcher, toolNames }: EngineDeps,
  { script, max_parallel_calls: maxParallelCalls }: RunRequest,
  toJudge: ScriptRequest | undefined,
  environment: Pick<NativeJob, "isManaged" | "hasPackages">,
): Engine {
  return (run) => {
    const { signal, live } = run;
    if (!live) throw new ToolError("failed", "A native script cannot be replayed.");

    const { scope, log } = live;
    const job: NativeJob = {
      code: script.code,
      inputs: stringifyJson(script.inputs ?? {}),
      maxParallelCalls,
      ...environment,
    };
    const admit = async () => {
      const proposed = { tool: toolNames.runScript, args: toJudge, intent: NATIVE_INTENT };
      if (toJudge) await dispatcher.admitRun(proposed, { scope, log, signal });
      await run.files.beforeCommand();
    };

    let isComputing = true;
    const onActivity = (isActive: boolean) => void (isComputing = isActive);
    const onBegin = () => run.startClock(() => isComputing);
    return native.run(job, { host: run, scope, signal, admit, onActivity, onBegin });
  };
}
