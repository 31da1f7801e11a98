import { runNative } from "../../backends/machine/native/run_native.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { NativeJob, NativeRun } from "../../runtime/runs/native/native_engine.ts";
import type { ScriptOutcome } from "../../runtime/sandbox/run_channel.ts";
import { SandboxedCalls } from "./sandboxed_calls.ts";

/** Runs a native script as a command is run: in the sandbox, with a note on what that denied or took back. */
export async function runNativeInSandbox(job: NativeJob, run: NativeRun, notify: Notify): Promise<ScriptOutcome> {
  const calls = SandboxedCalls.of(run.scope, notify);
  const { result, note } = await calls.run(() => runNative(job, run), ({ error }) => error ?? "");

  if (note && result.error) return { ...result, error: `${result.error}\n[${note}]` };
  if (note) run.host.print("stderr", new TextEncoder().encode(`[${note}]\n`));
  return result;
}
