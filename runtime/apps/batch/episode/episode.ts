import type { Kernel } from "../../../kernel.ts";
import { messageOf } from "../../../lib/errors.ts";
import type { Notify } from "../../../lib/notice.ts";
import type { PromptHandler } from "../../../tool/prompt.ts";
import { RowState } from "../../../tool/row_state.ts";
import { type EnabledTools, type Principal, Scope } from "../../../tool/scope.ts";
import type { Message } from "../../agent/message.ts";
import type { AgentPrincipal, Model } from "../../agent/model.ts";
import { basePrompt } from "../../agent/system_prompt.ts";
import { allFieldsOf, openingOf } from "../dataset/row.ts";
import { checkOf, type EpisodeSpec } from "../job.ts";
import { type SetupRow, setUpRow } from "./row_setup.ts";
import type { RowTools } from "./row_tools.ts";
import { type MachineProvider, type RowMachine, type RowWorkspaces, writeRowFiles } from "./row_workspaces.ts";
import { failedScore, type Score } from "./score.ts";
import { userTurns } from "./user_turns.ts";

const NO_SETUP = "The batch has a setupRow function, which cannot be sent to a worker. Pass the same one to " +
  "runtime.work, or to the worker's createRuntime.";

const MAKE_ROOM = "Free some space, set TMPDIR to a larger disk, or run fewer rows at once.";

export interface EpisodeDeps {
  kernel: Kernel;
  tools: RowTools;
  workspaces: RowWorkspaces;
  machines: MachineProvider;
  principal: Principal;
  onPrompt: PromptHandler;
  setupRow?: SetupRow;
  notify: Notify;
}

/** One row's environment: its workspace, its machine and its tools. Disposing of it destroys them. */
export interface Episode extends AsyncDisposable {
  readonly spec: EpisodeSpec;
  /** Where the model's calls are made. */
  readonly scope: Scope;
  /** The check's tools. It shares the state of the row's tools through the principal of `scope`. */
  readonly checkTools: EnabledTools;
  /** Set once something that the row needs has failed, through no fault of the model. The row must not be scored. */
  readonly failure: Error | undefined;
  /** Set once the model has filled the disk. It takes the place of any other score. */
  readonly penalty: Score | undefined;
  readonly place: RowMachine;
  /** The system prompt that is saved with the conversation. */
  readonly system: string;
  /** What the model is first asked to answer. */
  readonly opening: readonly Message[];
  /**
   * The user's next message, or `undefined` if the conversation is over. `messages` is all of it so far, from `opening`
   * to the model's latest answer. It rejects if the simulated user fails, which is our failure and not the model's.
   */
  nextUserMessage(messages: readonly Message[], signal: AbortSignal): Promise<string | undefined>;
}

interface EpisodeOptions {
  /** For the row's tools that use a model. A trainer that does its own sampling has none. */
  model?: Model;
  /** Opens the model that plays the user, if the row has a simulated user. By default that is `model`. */
  openUser?(): Model;
  signal: AbortSignal;
}

export async function openEpisode(
  deps: EpisodeDeps,
  spec: EpisodeSpec,
  { model, openUser, signal }: EpisodeOptions,
): Promise<Episode> {
  const { kernel: { registry, secrets }, tools, workspaces, machines, principal: caller, onPrompt, setupRow } = deps;
  const { row } = spec;
  const { system, messages: opening } = openingOf(spec);
  const nextUserMessage = userTurns(spec, opening, () => openUser?.() ?? model);

  if (spec.needsSetup && !setupRow) throw new Error(NO_SETUP);

  await tools.discover(spec, signal);
  const chosen = { model: tools.ofRow(spec), check: tools.withCheckToolsets(spec) };

  await using parts = new AsyncDisposableStack();
  const { path, root, diskGuard } = parts.use(await workspaces.create());
  const checksProcesses = checkOf(spec) !== undefined && Object.keys(row.check_files ?? {}).length === 0;
  const place = parts.use(
    await machines.rowMachine(caller, path, { image: row.image, hidden: spec.hidden, checksProcesses }, signal),
  );
  await writeRowFiles(place, row.files);

  const warn = (error: unknown) =>
    deps.notify({ level: "warning", message: secrets.mask(`A row's teardown failed: ${messageOf(error)}`) });
  const state = parts.use(new RowState(allFieldsOf(spec), path, warn));

  let penalty: Score | undefined;
  parts.use(
    place.disk && diskGuard.watch(place.disk, (reason, isToBlame) => {
      if (isToBlame) penalty = failedScore(reason);
      else if (!penalty) state.failure ??= new Error(`${reason} ${MAKE_ROOM}`);
    }),
  );

  const { model: enabled, check: checkTools } = await setUpRow(state, chosen, { registry, setupRow, signal });

  const principal: AgentPrincipal = {
    ...caller,
    workspace: path,
    machine: place.machine,
    batch: { root, row: state },
    enabled,
    domain: JSON.stringify(["rows", caller.owner, enabled.safe]),
    model,
    group: "rows",
  };
  // What the model has left may make this fail, and must not cost the row its reward.
  const scope = parts.adopt(new Scope(principal, onPrompt), (scope) => scope[Symbol.asyncDispose]().catch(warn));
  const owned = parts.move();

  return {
    spec,
    scope,
    checkTools,
    get failure() {
      return state.failure;
    },
    get penalty() {
      return penalty;
    },
    place,
    system: system ?? basePrompt(enabled),
    opening,
    nextUserMessage,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
