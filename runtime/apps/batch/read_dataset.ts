import { ConfigError } from "../../config/config_error.ts";
import { systemReason } from "../../config/read_text.ts";
import { messageOf } from "../../lib/errors.ts";
import { parseJson } from "../../lib/json.ts";
import { MAX_FRAME_BYTES } from "../../lib/limits.ts";
import { readRecords } from "./read_records.ts";
import { parseRow, type Row } from "./row.ts";

/** A row or what is wrong with it, and where it stands, as a person would look for it. */
export interface Entry {
  place: string;
  row: Row | string;
}

/** The rows of a JSON Lines file or of a JSON array. Throws a `ConfigError` if the file cannot be read. */
export async function* readDataset(path: string): AsyncGenerator<Entry> {
  try {
    if (!(await Deno.stat(path)).isFile) throw new Error("It is not a regular file");

    for await (const record of readRecords(path, MAX_FRAME_BYTES)) {
      yield { place: `${path}, line ${record.line}`, row: "text" in record ? rowIn(record.text) : record.problem };
    }
  } catch (cause) {
    throw new ConfigError(`Cannot read the dataset ${path}: ${systemReason(cause)}.`, { cause });
  }
}

/** The same, for rows that a program hands in. */
export async function* entriesOf(rows: Iterable<unknown> | AsyncIterable<unknown>): AsyncGenerator<Entry> {
  let number = 0;
  for await (const value of rows) yield { place: `Row ${++number}`, row: parseRow(value) };
}

function rowIn(text: string): Row | string {
  try {
    return parseRow(parseJson(nanAsNull(text)));
  } catch (error) {
    return `It is not valid JSON: ${messageOf(error).replace(/ \(line \d+ column \d+\)|\.$/, "")}.`;
  }
}

/** pandas has NaN where a row lacks a column, and Python's `json.dumps` writes it so, though it is no JSON. */
function nanAsNull(json: string): string {
  if (!json.includes("NaN")) return json;

  let isInString = false;
  return json.replace(/\\.|"|\bNaN\b/g, (found) => {
    if (found === '"') isInString = !isInString;
    return found === "NaN" && !isInString ? "null" : found;
  });
}
