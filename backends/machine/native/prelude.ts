/** How the interpreter is started, and the modules that it is sent. */

import { Buffer } from "node:buffer";
import { quote, withoutComments } from "../../../runtime/lib/shell.ts";
import type { NativeJob } from "../../../runtime/runs/native/native_engine.ts";
import sessionObjects from "../../../runtime/sandbox/guest/python/library/talaria_session_objects.py" with {
  type: "text",
};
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
import requiredImports from "../../../runtime/sandbox/guest/python/talaria/required_imports.py" with { type: "text" };
import scoring from "../../../runtime/sandbox/guest/python/talaria/scoring.py" with { type: "text" };
import tracebacks from "../../../runtime/sandbox/guest/python/talaria/tracebacks.py" with { type: "text" };
import wire from "../../../runtime/sandbox/guest/python/talaria/wire.py" with { type: "text" };
import boot from "./boot.py" with { type: "text" };
import { HTTP_MODULES } from "./http_modules.ts";
import launch from "./launch.sh" with { type: "text" };
import talariaNative from "./talaria_native/__init__.py" with { type: "text" };
import adjustments from "./talaria_native/adjustments.py" with { type: "text" };
import auditedChanges from "./talaria_native/audited_changes.py" with { type: "text" };
import blocking from "./talaria_native/blocking.py" with { type: "text" };
import changes from "./talaria_native/changes.py" with { type: "text" };
import childPythons from "./talaria_native/child_pythons.py" with { type: "text" };
import commands from "./talaria_native/commands.py" with { type: "text" };
import descendants from "./talaria_native/descendants.py" with { type: "text" };
import frames from "./talaria_native/frames.py" with { type: "text" };
import heldCalls from "./talaria_native/held_calls.py" with { type: "text" };
import host from "./talaria_native/host.py" with { type: "text" };
import main from "./talaria_native/main.py" with { type: "text" };
import movedSession from "./talaria_native/moved_session.py" with { type: "text" };
import openFiles from "./talaria_native/open_files.py" with { type: "text" };
import packageFolders from "./talaria_native/package_folders.py" with { type: "text" };
import relay from "./talaria_native/relay.py" with { type: "text" };
import script from "./talaria_native/script.py" with { type: "text" };
import seccomp from "./talaria_native/seccomp.py" with { type: "text" };
import stdin from "./talaria_native/stdin.py" with { type: "text" };

/** `.ruff.toml` restricts the modules that are shared with the sandbox to Python 3.9. */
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
  "talaria.required_imports": requiredImports,
  "talaria.scoring": scoring,
  "talaria_native.child_pythons": childPythons,
  "talaria_native.package_folders": packageFolders,
  "talaria_native.commands": commands,
  "talaria_native.descendants": descendants,
  "talaria_native.relay": relay,
  "talaria_native.script": script,
  "talaria_native.main": main,
  "talaria_native.adjustments": adjustments,
  "talaria_native.audited_changes": auditedChanges,
  "talaria_native.blocking": blocking,
  "talaria_native.changes": changes,
  "talaria_native.held_calls": heldCalls,
  "talaria_native.moved_session": movedSession,
  "talaria_native.open_files": openFiles,
  "talaria_native.seccomp": seccomp,
  "talaria_native.stdin": stdin,
  "talaria_session_objects": sessionObjects,
};

const LENGTH_DIGITS = 10;

/** A script that execs `python` in the workspace. Its input must start with `PRELUDE_INPUT`. */
export function launchScript(python: string, workspace: string, { isManaged }: NativeJob): string {
  const options = isManaged ? "-S" : "";
  const assignments = Object.entries({ python, workspace, options, boot }).map(([name, value]) =>
    `${name}=${quote(value)}`
  );
  return [...assignments, withoutComments(launch)].join("\n");
}

const modules = new TextEncoder().encode(Object.entries(MODULES).flat().join("\0"));

/** Our modules, as `boot.py` reads them. */
export const PRELUDE_INPUT: Uint8Array = Buffer.concat([
  Buffer.from(String(modules.length).padStart(LENGTH_DIGITS, "0")),
  modules,
]);
