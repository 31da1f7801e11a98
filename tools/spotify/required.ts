import { ToolError } from "../../runtime/tool_error.ts";

/** An argument that the schema leaves optional, but this action cannot do without. */
export function required<Args extends { action: string }, Name extends keyof Args & string>(args: Args, name: Name) {
  const value = args[name];
  if (value !== undefined && value !== null) return value;

  throw new ToolError("invalid_arguments", `The action ${args.action} needs ${name}.`);
}
