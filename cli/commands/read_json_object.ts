import { readTextFile } from "../../runtime/config/read_text.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import { isRecord, parseJson } from "../../runtime/lib/json.ts";
import { MAX_FRAME_BYTES } from "../../runtime/lib/limits.ts";
import { UsageError } from "../usage_error.ts";

const EXAMPLE = `such as '{"path": "a.txt"}', or @FILE`;

/** Takes the JSON itself or, as curl does, `@` and the name of a file that holds it. */
export async function readJsonObject(given: string, what: string): Promise<Record<string, unknown>> {
  const text = given.startsWith("@") ? await readTextFile(given.slice(1), MAX_FRAME_BYTES) : given;
  if (text === undefined) throw new UsageError(`${what}: The file ${given.slice(1)} does not exist.`);

  let value: unknown;
  try {
    value = parseJson(text);
  } catch (error) {
    throw new UsageError(`${what} must be a JSON object, ${EXAMPLE}. ${messageOf(error)}`);
  }

  if (!isRecord(value)) throw new UsageError(`${what} must be a JSON object, ${EXAMPLE}.`);
  return value;
}
