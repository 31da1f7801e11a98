import { z } from "zod";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { MAX_GROUP_SIZE, type RlDeps } from "./config.ts";

/** Rows call a model, and may do whatever their tools can. */
const ROLLOUT_EFFECTS = ["read", "network", "write", "execute"] as const;

const noArguments = z.strictObject({});
const runId = z.string().describe("As rl_start_training gave it, or rl_list_runs shows it.");
const oneRun = z.strictObject({ run_id: runId });

export function rlTools(deps: RlDeps): Tool[] {
  return [...setupTools(deps), ...rolloutTools(deps), ...resultTools(deps)];
}

function setupTools(deps: RlDeps): Tool[] {
  const list = defineTool({
    name: "rl_list_environments",
    description: "List the RL environments: datasets of tasks whose checks give rewards. Returns environments, " +
      "count, and those that are broken.",
    effects: ["read"],
    input: noArguments,
    run: async () => (await import("./environments.ts")).listEnvironments(deps),
  });

  const select = defineTool({
    name: "rl_select_environment",
    description: "Choose the environment that the other rl tools work on. Each keeps its own settings.",
    effects: ["read", "write"],
    input: z.strictObject({ name: z.string().describe("As rl_list_environments shows it.") }),
    run: async ({ name }, { scope }) => (await import("./settings.ts")).selectEnvironment(deps, scope, name),
  });

  const show = defineTool({
    name: "rl_get_current_config",
    description: "Show the selected environment's settings, as configurable_fields and locked_fields.",
    effects: ["read"],
    input: noArguments,
    run: async (_, { scope }) => (await import("./settings.ts")).describeSettings(deps, scope),
  });

  const edit = defineTool({
    name: "rl_edit_config",
    description: "Change one of the selected environment's configurable fields, for the runs started afterwards.",
    effects: ["read", "write"],
    input: z.strictObject({
      field: z.string().describe("As rl_get_current_config shows it."),
      value: z.unknown().describe("The new value; or null, for the default."),
    }),
    run: async ({ field, value }, { scope }) => (await import("./settings.ts")).editSetting(deps, scope, field, value),
  });

  return [list, select, show, edit];
}

function rolloutTools(deps: RlDeps): Tool[] {
  const start = defineTool({
    name: "rl_start_training",
    description: "Start a run that tries each row of the selected environment group_size times and scores each " +
      "try. It trains nothing, and lasts only as long as this process. Returns run_id, status and config.",
    effects: ROLLOUT_EFFECTS,
    input: z.strictObject({
      wait: z.boolean().default(false).describe("Return when the run has ended."),
      run_id: z.string().optional().describe("Take up this earlier run: only its missing and failed rollouts are run."),
    }),
    run: async (request, context) => (await import("./training.ts")).startTraining(deps, request, context),
  });

  const stop = defineTool({
    name: "rl_stop_training",
    description: "Stop a run. Its finished rollouts are kept, and rl_start_training can take it up again.",
    effects: ["read", "write"],
    input: oneRun,
    run: async ({ run_id }, context) => (await import("./training.ts")).stopTraining(deps, run_id, context),
  });

  const test = defineTool({
    name: "rl_test_inference",
    description: "Try the first rows of the selected environment on one or more models, to see that its prompts and " +
      "checks work. Each model makes num_steps × group_size rollouts. Returns models_tested and summary.",
    effects: ROLLOUT_EFFECTS,
    input: z.strictObject({
      num_steps: z.int().min(1).default(3).describe("How many rows."),
      group_size: z.int().min(1).max(MAX_GROUP_SIZE).default(16).describe("Rollouts of each row."),
      models: z.array(z.string().min(1)).optional().describe("By default, the model that a run would use."),
    }),
    run: async (request, context) => (await import("./training.ts")).testInference(deps, request, context),
  });

  return [start, stop, test];
}

function resultTools(deps: RlDeps): Tool[] {
  const status = defineTool({
    name: "rl_check_status",
    description: "Show a run's status (running, completed, stopped, interrupted or failed) and its metrics so far.",
    effects: ["read"],
    input: oneRun,
    run: async ({ run_id }, { scope }) => (await import("./reports.ts")).checkStatus(deps, scope, run_id),
  });

  const results = defineTool({
    name: "rl_get_results",
    description: "Show a run's final_metrics, the scores of each group, and the path of its trajectories.",
    effects: ["read"],
    input: oneRun,
    run: async ({ run_id }, { scope }) => (await import("./reports.ts")).getResults(deps, scope, run_id),
  });

  const list = defineTool({
    name: "rl_list_runs",
    description: "List your runs with their status, oldest first. Returns runs and count.",
    effects: ["read"],
    input: noArguments,
    run: async (_, { scope }) => (await import("./reports.ts")).listRuns(deps, scope),
  });

  const submit = defineTool({
    name: "rl_submit_trajectories",
    description: "Send a run's finished, scored groups to the configured Atropos trainer. No group is sent twice, " +
      "so call it again for those that finish later. Returns counts of what was sent and left out.",
    effects: ["read", "network", "write"],
    input: z.strictObject({
      run_id: runId,
      skip_uniform: z.boolean().default(false).describe("Leave out the groups whose scores are all the same."),
    }),
    run: async (request, context) => (await import("./submit.ts")).submitTrajectories(deps, request, context),
  });

  return [status, results, list, submit];
}
