/** What a caller sends to run a script, and what comes back. */

import { z } from "zod";
import { timeoutSeconds } from "../config/timeout_seconds.ts";
import { STATUSES } from "../journal/run_index.ts";
import { ERROR_CODES, ToolError } from "../lib/errors.ts";
import { checkDepth, stringifyJson } from "../lib/json.ts";
import { keepSpelling } from "../lib/json_spelling.ts";
import { exceedsBytes, MAX_FRAME_BYTES, MAX_SCRIPT_BYTES, MIB } from "../lib/limits.ts";
import type { Language } from "../process/frames.ts";
import type { PromptHandler } from "../tool/prompt.ts";
import { type Principal, Scope } from "../tool/scope.ts";
import type { ToolContext } from "../tool/tool.ts";
import { display } from "./displays/display.ts";
import { fileChange } from "./file_changes.ts";
import { languageName } from "./language.ts";

export type { Display } from "./displays/display.ts";

export const ENGINES = ["auto", "wasm", "native"] as const;

export const scriptRequest = z.strictObject({
  code: z.string().regex(/\S/, "The script is blank").describe("The script's source."),
  language: languageName.optional().describe("Default: python, or the tag of a Markdown fence around the code."),
  inputs: z.record(z.string(), z.unknown()).optional().describe("Data that the script finds in `inputs`."),
  timeout: timeoutSeconds.optional().describe("Seconds that the script may take."),
  session: z.string().min(1).max(200).optional().describe("Runs that give the same name share their variables."),
  reset: z.boolean().optional().describe("Empty the session first."),
  atomic: z.boolean().optional().describe("Unless the run succeeds, put the workspace back as it was."),
  engine: z.enum(ENGINES).optional().describe(
    "Default: auto, which is the sandbox unless an import needs the native engine.",
  ),
  packages: z.array(z.string().trim().min(1).max(200)).max(100).optional()
    .describe("Packages to install for this run, as pip or npm takes them. Well-known ones need not be listed."),
});

export type ScriptRequest = z.output<typeof scriptRequest>;

/** A request that has been accepted, and so has a language. */
export type Script = ScriptRequest & { language: Language };

/** Whether the script has state that a replay of its journal would not restore. */
export function hasOutsideState({ session, engine }: ScriptRequest): boolean {
  return session !== undefined || engine === "native";
}

export const runResult = z.object({
  run_id: z.string(),
  status: z.enum(STATUSES),
  output: z.string().describe("What the script printed to stdout."),
  stderr: z.string(),
  result: z.unknown().describe("The script's last expression, if it is JSON data."),
  result_repr: z.string().nullable().describe("The last expression as text, if it is not JSON data."),
  displays: z.array(display).describe("What the script showed with display() or plt.show()."),
  error: z.string().nullable().describe("The traceback, or why the run was stopped."),
  error_code: z.enum(ERROR_CODES).nullable().describe("Set if a limit or an uncaught ToolError ended the run."),
  engine: z.enum(["wasm", "native"]).nullable().describe("The engine that ran the script."),
  truncated: z.boolean().describe("Whether the middle of the output was dropped."),
  files_changed: z.array(fileChange).describe("What the script changed through open() and the file tools."),
  tool_calls_made: z.int(),
  duration_seconds: z.number(),
});

export type RunResult = z.output<typeof runResult>;

/** How a run ended, apart from what it printed and called on the way. */
export type RunOutcome = Pick<RunResult, "status" | "result" | "error" | "error_code"> & {
  result_repr?: string | null;
};

export const INTERRUPTED: RunOutcome = {
  status: "interrupted",
  result: null,
  error: "The run was interrupted.",
  error_code: null,
};

export const ABANDONED: RunOutcome = {
  status: "timeout",
  result: null,
  error: "The run was stopped, because no result came for its tool_calls within code_execution.tool_result_timeout.",
  error_code: "timeout",
};

export function outcomeOf(error: ToolError): RunOutcome {
  const status = error.code === "timeout" ? "timeout" : "error";
  return { status, result: null, error: error.message, error_code: error.code };
}

export function resultOf(id: string, outcome: RunOutcome, observed: Partial<RunResult> = {}): RunResult {
  return keepSpelling(outcome, {
    run_id: id,
    status: outcome.status,
    output: "",
    stderr: "",
    result: outcome.result,
    result_repr: outcome.result_repr ?? null,
    displays: [],
    error: outcome.error,
    error_code: outcome.error_code,
    engine: null,
    truncated: false,
    files_changed: [],
    tool_calls_made: 0,
    duration_seconds: 0,
    ...observed,
  });
}

/** Throws if the script or its inputs exceed the fixed limits. */
export function checkLimits({ code, inputs }: ScriptRequest): void {
  if (exceedsBytes(code, MAX_SCRIPT_BYTES)) {
    const limit = `${MAX_SCRIPT_BYTES / MIB} MiB`;
    throw new ToolError("limit_exceeded", `The script is larger than ${limit}. Move its data to inputs or to a file.`);
  }

  const json = stringifyJson(inputs);
  if (exceedsBytes(json, MAX_FRAME_BYTES)) {
    const limit = `${MAX_FRAME_BYTES / MIB} MiB`;
    throw new ToolError("limit_exceeded", `The inputs are larger than ${limit}. Put the data in files instead.`);
  }
  checkDepth(json);
}

export type ScriptRunner = (script: ScriptRequest, context: ToolContext) => Promise<RunResult>;

/** A scope whose scripts are not run as a part of it, but by `runScript`. */
export class ScopeWithScriptRunner extends Scope {
  readonly runScript: ScriptRunner;

  constructor(principal: Principal, onPrompt: PromptHandler, runScript: ScriptRunner) {
    super(principal, onPrompt);
    this.runScript = runScript;
  }
}
