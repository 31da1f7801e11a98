import { sha256 } from "../../lib/hash.ts";
import { inKeyOrder, stringifyJson } from "../../lib/json.ts";
import { type Row, ROW_FIELDS } from "./row.ts";

/**
 * Gives each row of a dataset its identity: a digest of what the row asks for, and how many like it came before. It
 * does not depend on where the row stands. Output folders hold these keys, so the recipe must never change.
 */
export class RowKeys {
  readonly #seen = new Map<string, number>();

  next(row: Row): string {
    // Only a check can read the other fields, so without one they change nothing.
    const fields = Object.entries(row).filter(([name]) => row.check !== undefined || ROW_FIELDS.includes(name));
    const digest = sha256(stringifyJson(inKeyOrder(Object.fromEntries(fields)))).slice(0, 24);

    const earlier = this.#seen.get(digest) ?? 0;
    this.#seen.set(digest, earlier + 1);
    return `${digest}-${earlier}`;
  }
}
