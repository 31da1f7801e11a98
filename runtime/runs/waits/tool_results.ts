/** Takes the results of the calls that a run has handed to its caller. */

import { z } from "zod";
import type { Journal } from "../../journal/journal.ts";
import { isFinal, type RunRow } from "../../journal/run_index.ts";
import type { Answers } from "../../journal/waits.ts";
import { ToolError } from "../../lib/errors.ts";
import { stringifyField } from "../../lib/json.ts";
import type { Principal } from "../../tool/scope.ts";
import { ConflictError, type RunControl } from "../run_control.ts";
import type { Runner } from "../runner.ts";
import { MAX_OPEN_CALLS } from "./call_limits.ts";
import type { HeldRun } from "./held_run.ts";

const toolResult = z.strictObject({
  id: z.string().describe("The id of an item in tool_calls."),
  output: z.unknown().optional().describe("The tool's result, which may be any JSON."),
  error: z.strictObject({
    message: z.string(),
    code: z.string().nullish().describe("One of the tool error codes. Default: failed."),
  }).nullish().describe("In place of output, if the tool failed. The script gets a ToolError."),
});

export const toolResults = z.array(toolResult).min(1).max(MAX_OPEN_CALLS);

type ToolResult = z.output<typeof toolResult>;

interface Deps {
  runner: Runner;
  control: RunControl;
  journal: Journal;
}

/**
 * Records all of the results or none, and continues the run. Returns the run if this process holds it. In that case the
 * results are committed with the run's next pause or its end, or else by `log.commit`.
 */
export async function submitToolResults(
  { runner, control, journal }: Deps,
  id: string,
  results: readonly ToolResult[],
  { principal, signal }: { principal: Principal; signal: AbortSignal },
): Promise<HeldRun | undefined> {
  const answers = answersOf(results);
  const held = runner.held.get(id);
  if (held?.owner === principal.owner && held.waits.takeResults(answers)) return held;

  const check = (run: RunRow) => checkOpen(journal, run, answers);
  const run = control.find(id, principal.owner);
  check(run);

  await control.prepareToResume(run, signal);
  await control.answer(run, answers, check, { principal });
  return runner.held.get(id);
}

function answersOf(results: readonly ToolResult[]): Answers {
  const answers = new Map<string, string>();

  for (const [at, result] of results.entries()) {
    const { id, output, error } = result;
    const invalid = (problem: string) => new ToolError("invalid_arguments", `results.${at}: ${problem}`);

    if (answers.has(id)) throw invalid("An earlier result has the same id. Send one for each call.");
    if (error && (output ?? null) !== null) throw invalid("Send output or error, not both.");
    if (!error && output === undefined) throw invalid("Send output, which may be null, or error.");

    answers.set(id, error ? JSON.stringify({ error }) : `{"output":${stringifyField(result, "output")}}`);
  }
  return answers;
}

function checkOpen({ waits }: Journal, run: RunRow, answers: Answers): void {
  const states = Array.from(answers.keys(), (id) => ({ id, state: waits.stateOfToolCall(run.number, id) }));
  const hint = "No result was recorded. Get the run to see its tool_calls.";

  const unknown = states.find(({ state }) => state === undefined);
  if (unknown) {
    throw new ToolError("not_found", `The run has no call ${JSON.stringify(unknown.id.slice(0, 100))}. ${hint}`);
  }

  const answered = states.find(({ state }) => state === "answered");
  if (answered) throw new ConflictError(`The call ${answered.id} has a result already. ${hint}`);

  if (run.status === "interrupted") {
    if (run.cancel_asked) throw new ConflictError("The run was cancelled, and takes no more results.");
    throw new ConflictError("The run was interrupted. Resume it, and then send the results that it asks for.");
  }
  if (isFinal(run.status)) throw new ConflictError(`The run has ended with ${run.status}, and takes no more results.`);

  const cancelled = states.find(({ state }) => state === "cancelled");
  if (cancelled) throw new ConflictError(`The script has cancelled the call ${cancelled.id}. ${hint}`);
}
