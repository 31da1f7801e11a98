import type { SQLInputValue, SQLOutputValue, StatementResultingChanges, StatementSync } from "node:sqlite";
import { explained } from "./store_error.ts";

export type Row = Record<string, SQLOutputValue>;

/**
 * A prepared statement that throws a `StoreError` for a fault of the store. It has no `iterate`, since Deno's takes an
 * error, such as a damaged page, for the end of the rows.
 */
export class Statement {
  readonly #prepared: StatementSync;
  readonly #path: string;

  constructor(prepared: StatementSync, path: string) {
    this.#prepared = prepared;
    this.#path = path;
  }

  run(...values: SQLInputValue[]): StatementResultingChanges {
    return this.#attempt(() => this.#prepared.run(...values));
  }

  get(...values: SQLInputValue[]): Row | undefined {
    return this.#attempt(() => this.#prepared.get(...values));
  }

  all(...values: SQLInputValue[]): Row[] {
    return this.#attempt(() => this.#prepared.all(...values));
  }

  #attempt<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw explained(error, this.#path);
    }
  }
}
