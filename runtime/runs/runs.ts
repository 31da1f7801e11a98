import type { Dispatcher } from "../dispatch.ts";
import type { Journal } from "../journal/journal.ts";
import type { RunRow } from "../journal/run_index.ts";
import { answerToPrompt } from "../journal/waits.ts";
import type { Secrets } from "../lib/secrets.ts";
import { lastLineStart } from "../lib/text.ts";
import type { OutputStream } from "../sandbox/run_channel.ts";
import type { PromptHandler } from "../tool/prompt.ts";
import type { Principal } from "../tool/scope.ts";
import { maskRun } from "./displays/display.ts";
import type { RunDiff, RunUndo } from "./file_changes.ts";
import type { RunChanges } from "./run_changes.ts";
import { checkNotUnrepeatable, type RunControl } from "./run_control.ts";
import type { RunDetail, RunPage } from "./run_schemas.ts";
import type { RunSecrets } from "./run_secrets.ts";
import type { PageQuery, RunViewer } from "./run_viewer.ts";
import type { Listeners, Runner } from "./runner.ts";
import type { RunResult } from "./script.ts";

const STREAMS = ["stdout", "stderr"] as const;

/** The runs in the home folder's journal, whoever made them. An unknown id throws the `ToolError` `not_found`. */
export interface Runs {
  /** Newest first, with secrets masked. */
  list(query?: PageQuery): RunPage;

  /** A run with its script and its calls, with secrets masked. */
  get(id: string): RunDetail;

  /**
   * Resumes a run that was interrupted or awaits approval. Finished calls are answered from the journal. A call with
   * side effects that was in progress fails with `outcome_unknown`, unless `retry` is set. `onOutput` gets only new
   * output.
   */
  resume(id: string, options?: Listeners & { retry?: boolean }): Promise<RunResult>;

  /** Runs the script against its journal alone: no tool is called, and nothing is recorded. Secrets are masked. */
  replay(id: string, options?: Listeners): Promise<RunResult>;

  /** Interrupts a run, in whichever process it is, and waits for that. */
  cancel(id: string): Promise<RunResult>;

  /** What a run did to files through `open()` and the file tools, with secrets masked. */
  diff(id: string): Promise<RunDiff>;

  /** Puts those files back. If one has changed since, it throws and touches nothing, unless `force` is set. */
  undo(id: string, options?: { force?: boolean }): Promise<RunUndo>;

  /** Removes a run and frees its disk space. Throws if the run is in progress or waits for an answer. */
  delete(id: string): Promise<void>;
}

interface RunsDeps {
  runner: Runner;
  control: RunControl;
  viewer: RunViewer;
  changes: RunChanges;
  journal: Journal;
  dispatcher: Dispatcher;
  secrets: Secrets;
  runSecrets: RunSecrets;
}

interface RunsCaller {
  principal: Principal;
  onPrompt: PromptHandler;
}

export function createRuns(kernel: RunsDeps, { principal, onPrompt }: RunsCaller): Runs {
  const { control, viewer, changes, secrets, runSecrets } = kernel;

  return {
    list: (query = {}) => viewer.page(query),
    get: (id) => viewer.detail(control.find(id)),
    cancel: async (id) => viewer.result(await control.cancel(control.find(id))),
    diff: async (id) => await changes.diff(control.find(id)),
    undo: async (id, { force } = {}) => await changes.undo(control.find(id), { force, enabled: principal.enabled }),
    delete: (id) => control.delete(id),

    async resume(id, options) {
      const found = control.find(id);
      checkNotUnrepeatable(found);
      // Only the caller's results can continue such a run.
      if (found.status === "awaiting_tool_results") return viewer.result(found);

      const run = await control.release(found, options?.signal);
      if (run.host !== null && run.status === "awaiting_approval") return answerPrompts(run, kernel, options);

      await control.prepareToResume(run, options?.signal);
      const { done } = await control.resume(run, { ...options, onPrompt, principal });
      // If the run has to wait again, its answer will go to a server, and not come here.
      kernel.runner.held.get(id)?.waits.releaseSoon();
      return await done;
    },

    async replay(id, { signal, onOutput } = {}) {
      const unfinished = { stdout: "", stderr: "" };
      const emit = (text: string, stream: OutputStream) => text !== "" && onOutput?.(secrets.mask(text), stream);

      const run = control.find(id);
      runSecrets.recall(run);
      const result = await control.replay(run, {
        signal,
        onOutput: onOutput && ((added, stream) => {
          const text = unfinished[stream] + added;
          unfinished[stream] = text.slice(lastLineStart(text));
          emit(text.slice(0, lastLineStart(text)), stream);
        }),
      });

      for (const stream of STREAMS) emit(unfinished[stream], stream);
      return maskRun(result, secrets);
    },
  };
}

/**
 * Answers the prompts of a run that is waiting in another process, for as long as this runtime has a callback for them.
 */
async function answerPrompts(
  run: RunRow,
  { control, journal, viewer, dispatcher }: RunsDeps,
  { signal = new AbortController().signal, onOutput }: Listeners = {},
): Promise<RunResult> {
  const before = viewer.result(run);

  while (run.host !== null && run.status === "awaiting_approval" && !signal.aborted) {
    for (const question of journal.waits.promptsOf(run.number)) {
      const answer = await dispatcher.gate.answerLocally(question, signal);
      if (answer === undefined) return viewer.result(run);
      await journal.whenUnlocked(() => journal.answer(run.number, answerToPrompt(question.id, answer)));
    }
    run = await control.settled(run, signal);
  }

  const result = viewer.result(run);
  const added = {
    stdout: result.output.slice(before.output.length),
    stderr: result.stderr.slice(before.stderr.length),
  };
  for (const stream of STREAMS) if (added[stream] !== "") onOutput?.(added[stream], stream);
  return result;
}
