import { ToolError } from "../lib/errors.ts";

export interface ListedFile {
  path: string;
  size: number;
  /** In milliseconds since 1970. */
  modifiedAt: number;
}

export interface FileState {
  size: number;
  modifiedAt: number;
  /** Changes whenever the file is written or replaced. */
  version: string;
}

/** Call one of its two functions, once. */
export interface OpenFile extends FileState {
  /** Reads up to `end`, on demand. The file is closed when the stream ends or is cancelled. */
  stream(start: number, end: number): ReadableStream<Uint8Array>;
  close(): void;
}

/** A path is there, but is not of the kind that was asked for, or cannot be used. */
export class PathConflictError extends ToolError {}

/**
 * Works on folders of this machine whose contents a script controls, and may change at any moment. No link is followed,
 * and nothing but a regular file is opened. `root` is an absolute path, whose own last part is not followed either.
 * `names` is a path below it, without `.` or `..`. A missing path throws the `ToolError` `not_found`.
 */
export interface FileTrees {
  open(root: string, names: readonly string[]): OpenFile;

  /** The regular file at a path, if there is one. Throws if no file could be put there. */
  fileToReplace(root: string, names: readonly string[]): FileState | undefined;

  /** Renames a file to this path, and creates the folders above it. A file that it replaces passes on its mode. */
  moveIn(source: string, root: string, names: readonly string[]): void;

  /** The regular files, in order of their names within each folder. */
  list(root: string, limit: number): Promise<{ files: ListedFile[]; truncated: boolean }>;

  /** The bytes of all that is in the folder. A folder that is missing has none. */
  measure(root: string): Promise<number>;

  /** Removes a file, a link or a folder with its contents, whatever their modes. */
  remove(root: string, names: readonly string[]): Promise<void>;

  /** Removes all that is in the folder. */
  empty(root: string): Promise<void>;
}

/** What an entry counts as at least, so that a quota also limits how many there are. */
export const MIN_ENTRY_BYTES = 512;
