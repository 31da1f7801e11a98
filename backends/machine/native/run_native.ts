import type { NativeJob, NativeRun } from "../../../runtime/runs/native/native_engine.ts";
import type { ScriptOutcome } from "../../../runtime/sandbox/run_channel.ts";
import { machineOf } from "../machine.ts";
import { FramedShell } from "./framed_shell.ts";
import { NativeProcess } from "./native_process.ts";
import { launchScript } from "./prelude.ts";

/** Runs a script in the CPython of the scope's machine: in its session's interpreter, or in a new one. */
export async function runNative(job: NativeJob, run: NativeRun): Promise<ScriptOutcome> {
  const kept = run.session?.interpreter;
  const interpreter = kept instanceof NativeProcess ? kept : await start(job, run);

  try {
    return await interpreter.run(job, run);
  } finally {
    if (!interpreter.alive) await interpreter[Symbol.asyncDispose]();
  }
}

async function start(job: NativeJob, { python, scope, signal }: NativeRun): Promise<NativeProcess> {
  const { terminal, workspace } = machineOf(scope);

  const shell = await terminal.start(launchScript(python, workspace, job), { signal, isCommand: true });
  return new NativeProcess(new FramedShell(shell));
}
