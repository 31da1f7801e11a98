import type { Abortable } from "../file_backend.ts";

export interface FileQuery {
  /** The absolute path of a folder to search, or of one file. */
  path: string;
  /** Without a "/" it matches a file's name; with one, its path below `path`. */
  glob?: string;
  /** Given the absolute path of a file in the folder, says why it may not be read. It then counts as unreadable. */
  obstacle?(path: string): string | undefined;
}

export interface TextQuery extends FileQuery {
  /** A regular expression, matched within a line. */
  pattern: string;
}

export interface FoundLine {
  path: string;
  line: number;
  /** Without its line end. A very long line is cut, and says so. */
  content: string;
  /** Whether the line is only near a match. */
  isContext: boolean;
}

/** `links` includes pipes, sockets and devices. */
export const SKIP_REASONS = ["binary", "hidden", "ignored", "links", "unreadable"] as const;
export type SkipReason = typeof SKIP_REASONS[number];

export interface SearchOutcome {
  /** How many paths were not searched. A folder counts as one, and a file that the glob leaves out does not count. */
  skipped: Record<SkipReason, number>;
  /** The absolute path of one of them, where it would be searched if a query named it. */
  examples: Partial<Record<SkipReason, string>>;
  /** Some of those that are unreadable, and why. */
  warning?: string;
}

/**
 * Searches files, following no link below the path it is given. Findings are handed to `visit` one by one, in order of
 * path, so the caller decides how many to keep. Their paths are absolute, and start with the query's. A file below
 * that path is binary or text by the rule of `detectEncoding`, and a text file is searched to its end.
 */
export interface FileSearch {
  files(query: FileQuery, visit: (path: string) => void, options?: Abortable): Promise<SearchOutcome>;

  /** The number of matching lines in each file that has any. */
  counts(query: TextQuery, visit: (path: string, count: number) => void, options?: Abortable): Promise<SearchOutcome>;

  /**
   * Matching lines, and `context` lines on either side of each. Once `enough` matches have been visited, the rest may
   * only be counted, as `unvisited`.
   */
  lines(
    query: TextQuery & { context: number; enough?: number },
    visit: (line: FoundLine) => void,
    options?: Abortable,
  ): Promise<SearchOutcome & { unvisited: number }>;
}
