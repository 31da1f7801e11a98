import { stringifyJson } from "../../lib/json.ts";
import type { ToolSchema } from "../user_tool.ts";
import { argumentsOf, type Field } from "./shape.ts";

/** A tool's description, and a line for each argument of which there is something to say. */
export function toolHelp({ description, input_schema }: ToolSchema): string {
  const described = argumentsOf(input_schema).fields.filter(fieldHelp);
  const lines = described.map((field) => `${field.name}: ${fieldHelp(field)}`);

  return [description, lines.join("\n")].filter(Boolean).join("\n\n");
}

export function fieldHelp({ description = "", default: fallback, required }: Field): string {
  if (fallback === undefined || required) return description;
  return `${description} Default: ${stringifyJson(fallback)}.`.trimStart();
}
