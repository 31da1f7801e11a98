import { readTextFile, withUnixLineEnds } from "../../runtime/config/read_text.ts";
import { rewriteFile } from "../../runtime/config/rewrite_file.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Change } from "./change_entries.ts";
import { formatEntries, parseEntries, sizeOf } from "./entries.ts";

/** One file of entries. Nothing is cached, since people and other processes edit it too. */
export class MemoryFile {
  readonly #path: string;
  readonly #limit: number;

  constructor(path: string, limit: number) {
    this.#path = path;
    this.#limit = limit;
  }

  async read(): Promise<string[]> {
    return parseEntries(withUnixLineEnds(await readTextFile(this.#path) ?? ""));
  }

  async update(change: (entries: string[]) => Change, signal: AbortSignal): Promise<Change> {
    let outcome!: Change;

    const edit = (text: string) => {
      const before = parseEntries(text);
      outcome = change(before);
      if (outcome.entries === before) return text;

      this.#checkRoom(sizeOf(before), sizeOf(outcome.entries));
      return formatEntries(outcome.entries);
    };

    await rewriteFile(this.#path, edit, { signal }).catch((error) => {
      throw error?.cause instanceof ToolError ? error.cause : error;
    });
    return outcome;
  }

  usage(entries: readonly string[]): string {
    const size = sizeOf(entries);
    return `${Math.floor(100 * size / this.#limit)}% — ${grouped(size)}/${grouped(this.#limit)} chars`;
  }

  /** A file that is already over the limit may shrink by any amount. */
  #checkRoom(before: number, after: number): void {
    if (after <= this.#limit || after <= before) return;

    throw new ToolError(
      "limit_exceeded",
      `This would take the entries from ${grouped(before)} to ${grouped(after)} characters, and the limit is ` +
        `${grouped(this.#limit)}. Shorten it, or first remove or shorten other entries; the read action shows them.`,
    );
  }
}

/** Not `toLocaleString`, whose first call loads the locale data. */
function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}
