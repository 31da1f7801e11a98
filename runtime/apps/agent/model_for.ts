import { ConfigError } from "../../config/config_error.ts";
import { ToolError } from "../../lib/errors.ts";
import type { Scope } from "../../tool/scope.ts";
import { agentOf, changedChoice, type Model, type ModelChoice, type OpenModel } from "./model.ts";

/** The model for a tool's own work: that of the caller, or else of the config, changed as the tool's settings say. */
export function modelFor(scope: Scope, openModel: OpenModel, changes: ModelChoice): Model {
  const callers = agentOf(scope).model;
  if (callers && !Object.values(changes).some(Boolean)) return callers;

  // The caller's key may be for the config's endpoint, which its choice does not name.
  const inherited = changes.baseUrl || changes.provider ? { model: callers?.name } : callers?.choice ?? {};
  try {
    return openModel(changedChoice(inherited, changes));
  } catch (error) {
    throw error instanceof ConfigError ? new ToolError("unavailable", error.message) : error;
  }
}
