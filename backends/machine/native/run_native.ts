import { untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { Kind } from "../../../runtime/process/frames.ts";
import type { NativeJob, NativeRun } from "../../../runtime/runs/native/native_engine.ts";
import { RunChannel, type ScriptOutcome } from "../../../runtime/sandbox/run_channel.ts";
import { machineOf } from "../machine.ts";
import { FramedShell } from "./framed_shell.ts";
import { launchScript, preludeInput } from "./prelude.ts";

/** Runs a script in the CPython of the scope's machine, over the streams of one command. */
export async function runNative(job: NativeJob, { python, host, scope, signal }: NativeRun): Promise<ScriptOutcome> {
  const { terminal, workspace, backend } = machineOf(scope);
  const { promise, resolve, reject } = Promise.withResolvers<ScriptOutcome>();

  const started = await terminal.start(launchScript(python, workspace), { signal, isCommand: true });
  await using shell = new FramedShell(started);

  const exchange = new RunChannel(shell, job, host, resolve);
  let hasStarted = false;
  let isOver = false;

  shell.onFrame = (frame) => {
    if (frame.kind === Kind.started) hasStarted = true;
    // A script that is being stopped may still have output on its way, but starts nothing more.
    else if (!isOver || frame.kind === Kind.stdout || frame.kind === Kind.stderr) exchange.receive(frame);
  };

  shell.ended.then(({ status, diagnostics }) => {
    const how = diagnostics || `It exited with status ${status}.`;
    reject(hasStarted ? new ToolError("failed", `Python ended before the script did. ${how}`) : cannotStart(how));
  }, reject);

  function cannotStart(how: string): ToolError {
    return new ToolError(
      "unavailable",
      `The native engine needs Python 3.9 or later on the ${backend} backend, and ${python} did not start there. ` +
        `Install it, set code_execution.native_python, or use the wasm engine.\n${how}`,
    );
  }

  if (!signal.aborted) {
    shell.write(preludeInput());
    shell.send(Kind.start, 0, JSON.stringify(job));
  }

  try {
    return await untilAborted(promise, signal);
  } finally {
    isOver = true;
    exchange.close();
  }
}
