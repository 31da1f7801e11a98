import { runNative } from "../../backends/machine/native/run_native.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { NativeJob, NativeRun } from "../../runtime/runs/native/native_engine.ts";
import type { ScriptOutcome } from "../../runtime/sandbox/run_channel.ts";
import { SandboxedCalls } from "./sandboxed_calls.ts";

/** The last line of a traceback, if a path was refused or hidden. */
const FILE_DENIAL = /^\w+Error: \[Errno (1|2|13|30)\] [^\n]*: b?['"][^\n]*$(?![^])/m;

const NATIVE_NOTE = "This script ran on the native engine, which has the same limits as a command.";
const FILE_HINT = "For a file outside the workspace, use tools.read_file or tools.write_file, which can ask the user.";

/** Runs a native script as a command is run: in the sandbox, with a note on what that denied or took back. */
export async function runNativeInSandbox(job: NativeJob, run: NativeRun, notify: Notify): Promise<ScriptOutcome> {
  const calls = SandboxedCalls.of(run.scope, notify);
  const { result, note } = await calls.run(() => runNative(job, run), ({ error }) => error ?? "");
  if (!note) return result;

  if (!result.error) {
    run.host.printNote(note);
    return result;
  }

  const notes = [NATIVE_NOTE, note, ...FILE_DENIAL.test(result.error) ? [FILE_HINT] : []];
  return { ...result, error: `${result.error}\n[${notes.join(" ")}]` };
}
