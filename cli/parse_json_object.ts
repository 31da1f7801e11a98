import { isRecord, parseJson } from "../runtime/json.ts";
import { messageOf } from "../runtime/tool_error.ts";
import { UsageError } from "./usage_error.ts";

const EXAMPLE = `such as '{"path": "a.txt"}'`;

export function parseJsonObject(text: string, what: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = parseJson(text);
  } catch (error) {
    throw new UsageError(`${what} must be a JSON object, ${EXAMPLE}. ${messageOf(error)}`);
  }

  if (!isRecord(value)) throw new UsageError(`${what} must be a JSON object, ${EXAMPLE}.`);
  return value;
}
