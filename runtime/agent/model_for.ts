import { ConfigError } from "../config/config_error.ts";
import type { Scope } from "../scope.ts";
import { ToolError } from "../tool_error.ts";
import type { Model, ModelChoice, OpenModel } from "./model.ts";

/** The model for a tool's own work: that of the caller, or else of the config, changed as the tool's settings say. */
export function modelFor(scope: Scope, openModel: OpenModel, changes: ModelChoice): Model {
  const callers = scope.principal.model;
  const given = Object.fromEntries(Object.entries(changes).filter(([, value]) => value));
  if (callers && Object.keys(given).length === 0) return callers;

  // The caller's key and endpoint go together, and not to another endpoint.
  const inherited = changes.baseUrl || changes.provider ? { model: callers?.name } : callers?.choice;
  try {
    return openModel({ ...inherited, ...given });
  } catch (error) {
    throw error instanceof ConfigError ? new ToolError("unavailable", error.message) : error;
  }
}
