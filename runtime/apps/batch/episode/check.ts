import { messageOf } from "../../../lib/errors.ts";
import { stringifyJson } from "../../../lib/json.ts";
import { keepSpelling } from "../../../lib/json_spelling.ts";
import { exceedsBytes, MAX_FRAME_BYTES } from "../../../lib/limits.ts";
import type { RunResult } from "../../../runs/script.ts";
import { Scope } from "../../../tool/scope.ts";
import type { Message } from "../../agent/message.ts";
import { allFieldsOf } from "../dataset/row.ts";
import { checkOf } from "../job.ts";
import { hfMessages } from "../output/formats.ts";
import type { HfMessage } from "../output/trajectory.ts";
import { checkLayoutOf, modulesOf } from "./check_layout.ts";
import type { Episode, EpisodeDeps } from "./episode.ts";
import { isOurFailure } from "./our_failure.ts";
import { checksOf } from "./own_script.ts";
import { CheckScope, runCodeTool } from "./run_code.ts";
import { failedScore, type Score, scoreOfResult, UNSCORED } from "./score.ts";

const INTERRUPTED = "The sandbox of the check's commands was stopped or killed while the check ran.";

/** What the model did in an episode. */
export interface Attempt {
  answer: string;
  completed: boolean;
  /** The whole conversation after the system prompt, from the row's opening messages on. */
  messages: readonly Message[];
}

/** An attempt as its check sees it. */
export interface CheckInputs extends Omit<Attempt, "messages"> {
  messages: readonly HfMessage[];
}

/** A check could not be run, for a reason that is Talaria's or the machine's. The row has no reward. */
export class CheckNotRunError extends Error {
  constructor(cause: unknown) {
    super(`The check could not be run. ${messageOf(cause)}`, { cause });
  }
}

/**
 * Scores an episode, which must not be used for further calls. Whatever the model can cause gives a reward, and
 * anything else rejects with a `CheckNotRunError`. If `signal` aborts, the result is `UNSCORED`.
 */
export async function runCheck(
  deps: EpisodeDeps,
  episode: Episode,
  attempt: Attempt,
  signal: AbortSignal,
): Promise<Score> {
  if (episode.penalty || checkOf(episode.spec) === undefined) return episode.penalty ?? UNSCORED;

  const score = await runCheckOn(deps, episode, checkInputsOf(episode, attempt), { signal });
  // The model's code may have run during the check.
  return episode.penalty ?? score;
}

export function checkInputsOf({ system }: Episode, { answer, completed, messages }: Attempt): CheckInputs {
  return { answer, completed, messages: hfMessages(system, messages) };
}

interface EndedRun {
  run: RunResult;
  isOurs: boolean;
}

interface CheckOptions {
  signal: AbortSignal;
  /** Called when the check's run ends, and each of `run_code`. */
  onRun?(run: RunResult): void;
}

/** Like `runCheck`, for an attempt that was saved. */
export async function runCheckOn(
  deps: EpisodeDeps,
  episode: Episode,
  inputs: CheckInputs,
  { signal, onRun }: CheckOptions,
): Promise<Score> {
  const code = checkOf(episode.spec);
  if (code === undefined || signal.aborted) return UNSCORED;

  try {
    const runs: EndedRun[] = [];
    const score = await check(deps, episode, { code, inputs, runs }, signal);

    for (const { run } of runs) onRun?.(run);
    if (signal.aborted) return UNSCORED;
    await throwIfOurFailure(deps, episode, runs, signal);
    return score;
  } catch (cause) {
    if (signal.aborted) return UNSCORED;
    throw new CheckNotRunError(cause);
  }
}

/** Adds each run to `runs`. */
async function check(
  { kernel, tools, onPrompt }: EpisodeDeps,
  { spec, scope: modelsScope, place, checkTools }: Episode,
  { code, inputs: { answer, completed, messages }, runs }: { code: string; inputs: CheckInputs; runs: EndedRun[] },
  signal: AbortSignal,
): Promise<Score> {
  const { runner, registry, sessions } = kernel;
  const { principal: ofRow } = modelsScope;
  registry.internalTools.set(runCodeTool.name, runCodeTool);

  // The model's words are not among the script's inputs, where a masked secret would keep the check from writing.
  const { own, packages } = modulesOf(code, spec.row);
  const scoring = stringifyJson({ role: "check", answer, messages, own_modules: own, package_modules: packages });
  if (exceedsBytes(scoring, MAX_FRAME_BYTES / 2)) return failedScore("The conversation is too large for a check.");

  const layout = await checkLayoutOf(spec.row, { kernel, principal: ofRow, packages }, signal);
  if (layout) await Promise.allSettled([modelsScope[Symbol.asyncDispose](), sessions.endIn(ofRow.workspace)]);

  await using view = (await place.files()).forCheck(layout, signal);
  let notShown: string | undefined;
  const failToShow = (error: unknown) => void (notShown ??= `check_files could not be created: ${messageOf(error)}`);

  await view.show().catch(failToShow);
  if (notShown) return failedScore(notShown);

  // The calls take turns, because the check's files are away during each.
  let lastCall: Promise<unknown> = Promise.resolve();
  const principal = { ...ofRow, ...checksOf(ofRow), machine: view.machine, enabled: checkTools };
  const onDenied = (toolset: string) => tools.warnThatCheckLacks(toolset);
  const scope = new CheckScope(principal, { onPrompt, onDenied }, (script, scoring, signal) => {
    const call = lastCall.then(async () => {
      await view.hide().catch(failToShow);
      if (notShown) throw new Error(notShown);

      const usual = tools.ofCheck(spec);
      const principal = { ...ofRow, enabled: { ...usual, tools: new Map([...usual.tools, ...ofRow.enabled.tools]) } };
      const own = new Scope(principal, onPrompt);
      const run = await runner.execute(script, { principal, scope: own, signal, scoring });
      await own[Symbol.asyncDispose]().catch(() => {});
      runs.push({
        run: { ...run, output: "", stderr: "", result: null, displays: [] },
        isOurs: await isOurFailure(run, own),
      });

      await view.show().catch(failToShow);
      if (notShown) throw new Error(notShown);
      return run;
    });
    lastCall = call.catch(() => {});
    return call;
  });

  try {
    const { check: _check, ...row } = allFieldsOf(spec);
    const inputs = { row: keepSpelling(spec.row, row), completed };
    const run = await runner.execute({ code, language: "python", inputs }, { principal, scope, signal, scoring });
    const wasInterrupted = view.wasInterrupted?.();
    runs.push({ run, isOurs: !wasInterrupted && await isOurFailure(run, scope) });
    if (wasInterrupted) return failedScore(INTERRUPTED);

    const error = notShown ?? run.error;
    return error === null ? scoreOfResult(run.result, run.result_repr) : failedScore(error);
  } finally {
    await lastCall;
    await scope[Symbol.asyncDispose]().catch(() => {});
  }
}

/** Nothing here depends on the workspace, or on what a run has printed. */
async function throwIfOurFailure(
  { kernel }: EpisodeDeps,
  { scope }: Episode,
  runs: readonly EndedRun[],
  signal: AbortSignal,
): Promise<void> {
  // A check may take a machine that is down for a missing file.
  await scope.machine.remote?.exists("/", signal);

  if (runs.some(({ run }) => run.error !== null)) kernel.journal.checkWritable();
  const ours = runs.find(({ isOurs }) => isOurs);
  if (ours) throw new Error(ours.run.error!);
}
