export const ENTRY_TYPES = ["file", "directory", "symlink", "other"] as const;

export interface FileEntry {
  /** Relative to the folder that was listed. */
  path: string;
  type: typeof ENTRY_TYPES[number];
  /** In bytes; 0 for anything but a file. */
  size: number;
}

export interface Listing {
  /** Shallower entries come first. */
  entries: FileEntry[];
  /** Whether `maxEntries` cut the listing short. */
  truncated: boolean;
  /** The entries that are folders and could not be opened. */
  unreadable: string[];
}

export interface FilePart {
  /** Fewer than were asked for only at the end of the file. */
  bytes: Uint8Array;
  size: number;
  /** Permission bits, such as 0o644. */
  mode: number;
}

export interface Abortable {
  signal?: AbortSignal;
}

/**
 * The files of one machine. Paths are absolute. Arguments and results are plain data and failures are `ToolError`s, so
 * a backend can live in another process: `not_found` for a missing path, `denied` for a lack of permission.
 */
export interface FileBackend {
  /** Where `path` leads once every link is followed, dangling ones too. It need not exist. */
  realPath(path: string, options?: Abortable): Promise<string>;

  /** Reads part of a regular file. Refuses folders, pipes and devices. */
  read(path: string, range: { start?: number; maxBytes: number }, options?: Abortable): Promise<FilePart>;

  /**
   * Creates or replaces a file in one step, through any link. Keeps the mode unless one is given, and the owner where
   * it may. A failure leaves nothing behind. The folders that it had to create are given outermost first.
   */
  write(
    path: string,
    file: { bytes: Uint8Array; mode?: number },
    options?: Abortable,
  ): Promise<{ createdFolders: string[] }>;

  /** Removes a file, an empty folder, or a link (not what it leads to). */
  remove(path: string, options?: Abortable): Promise<void>;

  /** Lists a folder, `depth` levels down or to the bottom. Follows no link inside it. */
  list(path: string, limits: { depth?: number; maxEntries: number }, options?: Abortable): Promise<Listing>;
}
