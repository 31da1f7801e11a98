import type { Kernel } from "../kernel.ts";
import type { Asker } from "../policy/asker.ts";
import type { Principal } from "../scope.ts";
import type { RunDetail, RunPage } from "./run_shapes.ts";
import type { PageQuery } from "./run_viewer.ts";
import type { Listeners } from "./runner.ts";
import type { RunResult } from "./script.ts";

/** The runs in the home folder's journal, whoever made them. An id that it lacks is a `ToolError`, `not_found`. */
export interface Runs {
  /** Newest first, with secrets masked. */
  list(query?: PageQuery): RunPage;

  /** A run with its script and its calls, with secrets masked. */
  get(id: string): RunDetail;

  /**
   * Takes up a run that was interrupted or awaits approval. Finished calls are answered from the journal. One that was
   * under way with an effect fails with `outcome_unknown`, unless `retry` is set. `onOutput` gets only new output.
   */
  resume(id: string, options?: Listeners & { retry?: boolean }): Promise<RunResult>;

  /** Runs the script against its journal alone: no tool is called, and nothing is recorded. Secrets are masked. */
  replay(id: string, options?: Listeners): Promise<RunResult>;

  /** Interrupts a run, in whichever process it is, and waits for that. */
  cancel(id: string): Promise<RunResult>;
}

interface Operator {
  principal: Principal;
  asker: Asker;
}

export function runsOf({ control, viewer, secrets }: Kernel, { principal, asker }: Operator): Runs {
  return {
    list: (query = {}) => viewer.page(query),
    get: (id) => viewer.detail(control.find(id)),
    cancel: async (id) => viewer.result(await control.cancel(control.find(id))),

    async resume(id, options) {
      await control.reachSite(control.find(id), options?.signal);
      return await control.resume(control.find(id), { ...options, asker, principal }).done;
    },

    async replay(id, { signal, onOutput } = {}) {
      const masked: Listeners["onOutput"] = onOutput && ((text, stream) => onOutput(secrets.mask(text), stream));
      return secrets.mask(await control.replay(control.find(id), { signal, onOutput: masked }));
    },
  };
}
