import { quote, withoutComments } from "../../../runtime/lib/shell.ts";
import talaria from "../../../runtime/sandbox/guest/python/talaria/__init__.py" with { type: "text" };
import bridge from "../../../runtime/sandbox/guest/python/talaria/bridge.py" with { type: "text" };
import evaluation from "../../../runtime/sandbox/guest/python/talaria/evaluation.py" with { type: "text" };
import hermesTools from "../../../runtime/sandbox/guest/python/talaria/hermes_tools.py" with { type: "text" };
import tracebacks from "../../../runtime/sandbox/guest/python/talaria/tracebacks.py" with { type: "text" };
import wire from "../../../runtime/sandbox/guest/python/talaria/wire.py" with { type: "text" };
import boot from "./boot.py" with { type: "text" };
import launch from "./launch.sh" with { type: "text" };
import talariaNative from "./talaria_native/__init__.py" with { type: "text" };
import descendants from "./talaria_native/descendants.py" with { type: "text" };
import frames from "./talaria_native/frames.py" with { type: "text" };
import host from "./talaria_native/host.py" with { type: "text" };
import main from "./talaria_native/main.py" with { type: "text" };
import relay from "./talaria_native/relay.py" with { type: "text" };
import script from "./talaria_native/script.py" with { type: "text" };

/** Each comes after those that it imports. `.ruff.toml` holds the sandbox's among them to Python 3.9. */
const MODULES = {
  "talaria": talaria,
  "talaria_native": talariaNative,
  "talaria_native.frames": frames,
  "talaria_native.host": host,
  "talaria.wire": wire,
  "talaria.tracebacks": tracebacks,
  "talaria.bridge": bridge,
  "talaria.hermes_tools": hermesTools,
  "talaria.evaluation": evaluation,
  "talaria_native.descendants": descendants,
  "talaria_native.relay": relay,
  "talaria_native.script": script,
  "talaria_native.main": main,
};

const LENGTH_DIGITS = 10;

/** Shell text that becomes `python`, in the workspace. Its input must start with `preludeInput()`. */
export function launchScript(python: string, workspace: string): string {
  const assignments = Object.entries({ python, workspace, boot }).map(([name, value]) => `${name}=${quote(value)}`);
  return [...assignments, withoutComments(launch)].join("\n");
}

/** Our modules, as `boot.py` reads them. */
export function preludeInput(): Uint8Array {
  const encoder = new TextEncoder();
  const text = Object.entries(MODULES).flat().join("\0");

  return encoder.encode(String(encoder.encode(text).length).padStart(LENGTH_DIGITS, "0") + text);
}
