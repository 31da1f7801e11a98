import { untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { quote, withoutComments } from "../../../runtime/lib/shell.ts";
import { Kind } from "../../../runtime/process/frames.ts";
import type { NativeJob, NativeRun } from "../../../runtime/runs/native/native_engine.ts";
import talaria from "../../../runtime/sandbox/guest/python/talaria/__init__.py" with { type: "text" };
import awaitedCalls from "../../../runtime/sandbox/guest/python/talaria/awaited_calls.py" with { type: "text" };
import bridge from "../../../runtime/sandbox/guest/python/talaria/bridge.py" with { type: "text" };
import displayHooks from "../../../runtime/sandbox/guest/python/talaria/display_hooks.py" with { type: "text" };
import displays from "../../../runtime/sandbox/guest/python/talaria/displays.py" with { type: "text" };
import evaluation from "../../../runtime/sandbox/guest/python/talaria/evaluation.py" with { type: "text" };
import hermesTools from "../../../runtime/sandbox/guest/python/talaria/hermes_tools.py" with { type: "text" };
import hints from "../../../runtime/sandbox/guest/python/talaria/hints.py" with { type: "text" };
import ipythonDisplay from "../../../runtime/sandbox/guest/python/talaria/ipython_display.py" with { type: "text" };
import packages from "../../../runtime/sandbox/guest/python/talaria/packages.py" with { type: "text" };
import tracebacks from "../../../runtime/sandbox/guest/python/talaria/tracebacks.py" with { type: "text" };
import wire from "../../../runtime/sandbox/guest/python/talaria/wire.py" with { type: "text" };
import { RunChannel, type ScriptOutcome } from "../../../runtime/sandbox/run_channel.ts";
import { machineOf } from "../machine.ts";
import boot from "./boot.py" with { type: "text" };
import { FramedShell } from "./framed_shell.ts";
import { HTTP_MODULES } from "./http_modules.ts";
import launch from "./launch.sh" with { type: "text" };
import packageFolders from "./talaria_native/package_folders.py" with { type: "text" };
import talariaNative from "./talaria_native/__init__.py" with { type: "text" };
import commands from "./talaria_native/commands.py" with { type: "text" };
import descendants from "./talaria_native/descendants.py" with { type: "text" };
import frames from "./talaria_native/frames.py" with { type: "text" };
import host from "./talaria_native/host.py" with { type: "text" };
import main from "./talaria_native/main.py" with { type: "text" };
import relay from "./talaria_native/relay.py" with { type: "text" };
import script from "./talaria_native/script.py" with { type: "text" };

/** Runs a script in the CPython of the scope's machine, over the streams of one command. */
export async function runNative(job: NativeJob, run: NativeRun): Promise<ScriptOutcome> {
  const { python, host, scope, signal, onActivity } = run;
  const { terminal, workspace, backend } = machineOf(scope);
  const { promise, resolve, reject } = Promise.withResolvers<ScriptOutcome>();

  const started = await terminal.start(launchScript(python, workspace, job), { signal, isCommand: true });
  await using shell = new FramedShell(started);

  const channel = new RunChannel(shell, job, host, resolve);
  let hasStarted = false;
  let isOver = false;

  shell.onFrame = (frame) => {
    if (frame.kind === Kind.started) hasStarted = true;
    else if (frame.kind === Kind.activity) onActivity(frame.id === 1);
    // While a script is being stopped, its output is still accepted, but its calls are not.
    else if (!isOver || frame.kind === Kind.stdout || frame.kind === Kind.stderr) channel.receive(frame);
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
    channel.close();
  }
}

/** In import order. `.ruff.toml` restricts the modules that are shared with the sandbox to Python 3.9. */
const MODULES = {
  "talaria": talaria,
  "talaria_native": talariaNative,
  "talaria_native.frames": frames,
  "talaria_native.host": host,
  "talaria.wire": wire,
  "talaria.tracebacks": tracebacks,
  "talaria.bridge": bridge,
  "talaria.hermes_tools": hermesTools,
  "talaria.awaited_calls": awaitedCalls,
  "talaria.hints": hints,
  "talaria.displays": displays,
  "talaria.ipython_display": ipythonDisplay,
  "talaria.display_hooks": displayHooks,
  "talaria.evaluation": evaluation,
  ...HTTP_MODULES,
  "talaria.packages": packages,
  "talaria_native.package_folders": packageFolders,
  "talaria_native.commands": commands,
  "talaria_native.descendants": descendants,
  "talaria_native.relay": relay,
  "talaria_native.script": script,
  "talaria_native.main": main,
};

const LENGTH_DIGITS = 10;

/** A script that execs `python` in the workspace. Its input must start with `preludeInput()`. */
function launchScript(python: string, workspace: string, { isManaged }: NativeJob): string {
  const options = isManaged ? "-S" : "";
  const assignments = Object.entries({ python, workspace, options, boot }).map(([name, value]) =>
    `${name}=${quote(value)}`
  );
  return [...assignments, withoutComments(launch)].join("\n");
}

/** Our modules, as `boot.py` reads them. */
function preludeInput(): Uint8Array {
  const encoder = new TextEncoder();
  const text = Object.entries(MODULES).flat().join("\0");

  return encoder.encode(String(encoder.encode(text).length).padStart(LENGTH_DIGITS, "0") + text);
}
