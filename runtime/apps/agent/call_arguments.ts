import { messageOf, ToolError } from "../../lib/errors.ts";
import { isRecord, parseJson } from "../../lib/json.ts";
import { clip } from "../../lib/text.ts";
import type { ToolCall } from "./message.ts";

const MAX_QUOTED_CHARS = 300;

/** The arguments that a model wrote, or the error to send back to it. */
export function argumentsOf({ name, arguments: json }: ToolCall): Record<string, unknown> | ToolError {
  let fault = "they are not an object";

  try {
    const parsed = json.trim() === "" ? {} : parseJson(json);
    if (isRecord(parsed)) return parsed;
  } catch (error) {
    fault = messageOf(error);
  }

  const quoted = clip(json, MAX_QUOTED_CHARS);
  return new ToolError(
    "invalid_arguments",
    `The arguments of ${name} are not a valid JSON object (${fault}). Make the call again, and in parts if your reply was cut off. You sent: ${quoted}`,
  );
}
