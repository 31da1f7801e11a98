import type { Abortable } from "./file_backend.ts";

export interface FileQuery {
  /** The absolute path of a folder to search, or of one file. */
  path: string;
  /** Without a "/" it matches a file's name; with one, its path below `path`. */
  glob?: string;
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

export interface SearchOutcome {
  /** What could not be searched, and why. */
  warning?: string;
}

/**
 * Searches files, following no link below the path it is given. Findings are handed to `visit` one by one, in order of
 * path, so the caller decides how many to keep. Their paths are absolute, and start with the query's.
 */
export interface FileSearch {
  files(query: FileQuery, visit: (path: string) => void, options?: Abortable): Promise<SearchOutcome>;

  /** The number of matching lines in each file that has any. */
  counts(query: TextQuery, visit: (path: string, count: number) => void, options?: Abortable): Promise<SearchOutcome>;

  /** Matching lines, and `context` lines on either side of each. */
  lines(
    query: TextQuery & { context: number },
    visit: (line: FoundLine) => void,
    options?: Abortable,
  ): Promise<SearchOutcome>;
}
