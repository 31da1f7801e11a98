/** The parts of a run's detail that say how it was started, and which of its file operations failed. */

import { relative } from "node:path";
import { getSystemErrorMap } from "node:util";
import type { Progress } from "../journal/entry.ts";
import { stringifyJson } from "../lib/json.ts";
import { isWithin } from "../lib/paths.ts";
import type { Secrets } from "../lib/secrets.ts";
import type { RunRequest } from "./recording.ts";
import type { RunDetail } from "./run_schemas.ts";

/** The script, and all else that is needed to run it again in the same way. */
export function requestFields(
  { script, toolsets, caller_tools }: RunRequest,
  secrets: Secrets,
): Pick<RunDetail, "code" | "inputs" | "options" | "masked" | "caller_tools"> {
  const { code, inputs = {}, timeout, session, reset, atomic, engine, packages } = script;
  const given = Object.entries({ toolsets, timeout, session, reset, atomic, engine, packages });

  const original = { code, inputs, options: Object.fromEntries(given.filter(([, value]) => value !== undefined)) };
  const shown = secrets.mask(original);
  const masked = shown !== original && stringifyJson(shown) !== stringifyJson(original);
  const names = caller_tools?.length ? { caller_tools: caller_tools.map(({ name }) => name) } : {};
  return { ...shown, options: shown.options as RunDetail["options"], masked, ...names };
}

export function fileErrorsOf({ fileErrors = [] }: Progress, workspace: string): RunDetail["file_errors"] {
  const descriptions = new Map(fileErrors.length > 0 ? getSystemErrorMap().values() : []);

  return fileErrors.map(({ path, operation, code, reason }) => ({
    path: shownPath(path, workspace),
    operation,
    code,
    message: reason ?? descriptions.get(code) ?? code,
  }));
}

export function shownPath(path: string, workspace: string): string {
  return (isWithin(path, workspace) ? relative(workspace, path) || "." : path).toWellFormed();
}
