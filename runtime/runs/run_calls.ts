import type { Dispatcher } from "../dispatch.ts";
import type { RunLog } from "../journal/run_log.ts";
import { stringifyJson } from "../json.ts";
import type { Scope } from "../scope.ts";
import { ToolError } from "../tool_error.ts";
import { untilAborted } from "../until_aborted.ts";
import type { Deadline } from "./deadline.ts";
import type { Replay } from "./replay.ts";
import type { Standby } from "./standby.ts";
import type { Suspension } from "./suspension.ts";

/** What a run needs in order to act. A run without it has only its recording to go on, and touches nothing. */
export interface Live {
  log: RunLog;
  scope: Scope;
  /** How it asks through the journal, if it does: by stopping, or by standing by. */
  suspension?: Suspension;
  standby?: Standby;
  /** Repeat an effect that may already have happened, rather than fail it with `outcome_unknown`. */
  retry?: boolean;
}

/** The recording has no answer, and the run may not act. */
export class EndOfRecordingError extends ToolError {}

interface RunCallsOptions {
  dispatcher: Dispatcher;
  /** 0 means none. */
  limit: number;
  deadline: Deadline;
  live?: Live;
  replay?: Replay;
}

/** Answers a script's calls: from the journal where it has the answer, and otherwise by making them. */
export class RunCalls {
  made = 0;
  readonly #options: RunCallsOptions;

  constructor(options: RunCallsOptions) {
    this.#options = options;
  }

  async answer(id: number, tool: string, args: unknown, signal: AbortSignal): Promise<string> {
    const { dispatcher, deadline, live, replay } = this.#options;

    if (!dispatcher.isService(tool)) this.#count();

    const recorded = replay?.match(id, tool, args);
    if (replay && recorded?.outcome) return replay.outcomeAt(recorded.outcome);
    if (replay) await replay.caughtUp;

    if (!live) {
      // A run that ended by itself had given up on any call that has no answer, and will do so again.
      if (recorded && replay?.recording.hasEnded) await untilAborted(new Promise(() => {}), signal);

      signal.throwIfAborted();
      throw new EndOfRecordingError("failed", `The journal ends here: it has no answer to call ${id}, to ${tool}.`);
    }
    if (recorded?.began && !live.retry && !signal.aborted) throw unknownOutcome(id, tool, live.log);

    const { log, scope, suspension } = live;
    const onWait = () => deadline.pause();
    const onBegin = suspension && (() => suspension.begin(id, signal));
    return await dispatcher.dispatch({ id, tool, args, fromScript: true, scope, log, signal, onWait, onBegin });
  }

  #count(): void {
    const { limit } = this.#options;

    if (limit > 0 && this.made >= limit) {
      const wayOut = "Split the work over several runs, or raise code_execution.max_tool_calls.";
      throw new ToolError("limit_exceeded", `This run has made its ${limit} tool calls. ${wayOut}`);
    }
    this.made++;
  }
}

function unknownOutcome(id: number, tool: string, log: RunLog): ToolError {
  const code = "outcome_unknown";
  const message =
    `The run stopped while this call to ${tool} was under way, so it may or may not have had its effect. ` +
    "Check whether it did; to make the call again, resume the run with retry.";

  log.append("failure", id, stringifyJson({ code, message }));
  return new ToolError(code, message);
}
