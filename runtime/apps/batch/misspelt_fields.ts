import { distance } from "fastest-levenshtein/esm/mod.js";
import type { Entry } from "./read_dataset.ts";
import { ROW_FIELDS } from "./row.ts";

/** A row may have fields of its own, so `checks` for `check` is no error. It would cost every reward, though. */
export class MisspeltFields {
  readonly #warn: (message: string) => void;
  readonly #told = new Set<string>();

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
  }

  /** Passes the entries on, and warns once of each such field. */
  async *watch(entries: AsyncIterable<Entry>): AsyncGenerator<Entry> {
    for await (const entry of entries) {
      if (typeof entry.row !== "string") this.#inspect(entry.place, entry.row);
      yield entry;
    }
  }

  #inspect(place: string, row: object): void {
    for (const field of Object.keys(row)) {
      if (ROW_FIELDS.includes(field) || this.#told.has(field)) continue;

      const meant = ROW_FIELDS.find((known) => !(known in row) && isSlipFor(known, field));
      if (meant === undefined) continue;

      this.#told.add(field);
      this.#warn(`${place}: "${field}" counts as a field of your own, and does nothing. Did you mean "${meant}"?`);
    }
  }
}

/** One letter makes another word of a short name, such as `mode` of `code`. */
function isSlipFor(known: string, field: string): boolean {
  return distance(field.trim().toLowerCase(), known) <= (known.length > 4 ? 1 : 0);
}
