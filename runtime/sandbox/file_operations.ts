/** What a script's file system asks of the host, through the service of this name. Bytes travel as base64. */
export const FILE_SERVICE = "file.operate";

export interface FileStat {
  /** With the type bits, as in `st_mode`. */
  mode: number;
  size: number;
  ino: number;
  nlink: number;
  uid: number;
  gid: number;
  /** Milliseconds since 1970. */
  atime: number;
  mtime: number;
  ctime: number;
}

/** Each operation's arguments, beside its `path`, and its answer. */
export interface FileOperations {
  stat: [object, FileStat];
  lstat: [object, FileStat];
  readlink: [object, { target: string }];
  /** Each name, with the type bits of its mode. */
  list: [object, { entries: [name: string, type: number][] }];
  /** A folder has no data, and that is no error. */
  read: [{ start: number; length: number }, FileStat & { data: string }];
  /** Checks that a file can be written, and may create it. */
  prepare: [{ create: boolean; exclusive: boolean; mode: number }, FileStat];
  /** Replaces a file in one step. */
  write: [{ data: string }, FileStat];
  append: [{ data: string }, FileStat];
  mkdir: [{ mode: number }, null];
  rmdir: [object, null];
  unlink: [object, null];
  rename: [{ to: string }, null];
  chmod: [{ mode: number }, null];
  utime: [{ atime: number | null; mtime: number | null }, null];
}

export type FileOperation = {
  [Op in keyof FileOperations]: { op: Op; path: string } & FileOperations[Op][0];
}[keyof FileOperations];

/** A failure of the system is an answer like any other. It has the error's name, such as "ENOENT". */
export type FileAnswer = FileOperations[keyof FileOperations][1] | { errno: string };

export const FileType = { mask: 0o170000, file: 0o100000, folder: 0o040000, link: 0o120000 } as const;
