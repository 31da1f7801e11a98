import { type FileStat, FileType } from "../../../file_operations.ts";
import type { HostFiles } from "./host_files.ts";
import { OpenFile } from "./open_file.ts";

/** Enough that a small file takes one operation, and little enough that looking at a large one's first line is cheap. */
const FIRST_READ_BYTES = 256 * 1024;

export const Flag = { writeOnly: 1, accessMode: 3, create: 64, exclusive: 128, truncate: 512, folder: 65_536 } as const;

/** The host's files that the script has open. Descriptors of one file share it, and so see each other's writes. */
export class OpenFiles {
  readonly #host: HostFiles;
  #files: OpenFile[] = [];

  constructor(host: HostFiles) {
    this.#host = host;
  }

  at(path: string): OpenFile | undefined {
    return this.#files.find((file) => file.path === path && !file.isOrphan);
  }

  /** Whatever would stop a write stops it here, where a script expects the error, and not when the file is closed. */
  open(path: string, flags: number, mode: number): OpenFile {
    const writes = (flags & (Flag.accessMode | Flag.create | Flag.truncate)) !== 0;
    const how = { create: (flags & Flag.create) !== 0, exclusive: (flags & Flag.exclusive) !== 0, mode: mode & 0o7777 };

    const found: FileStat & { data?: string } = writes
      ? this.#host.do("prepare", path, how)
      : this.#host.do("read", path, { start: 0, length: FIRST_READ_BYTES });
    const { data, ...stat } = found;
    if (flags & Flag.folder && (stat.mode & FileType.mask) !== FileType.folder) throw this.#host.error("ENOTDIR");

    const known = this.at(path);
    const file = known?.stat.ino === stat.ino && !known.isOrphan ? known : new OpenFile(this.#host, path, stat, data);
    if (file.users++ === 0) this.#files.push(file);

    if (flags & Flag.truncate) file.truncate(0);
    return file;
  }

  close(file: OpenFile): void {
    if (--file.users === 0) this.#files = this.#files.filter((other) => other !== file);
    file.flush();
  }

  flushAll(): void {
    for (const file of this.#files) file.flush();
  }

  markStale(): void {
    for (const file of this.#files) file.markStale();
  }

  unlink(path: string): void {
    this.#orphaning(path, () => this.#host.do("unlink", path));
  }

  rename(path: string, to: string): void {
    const moved = this.#files.filter((file) => !file.isOrphan && `${file.path}/`.startsWith(`${path}/`));

    if (path === to) this.#host.do("rename", path, { to });
    else this.#orphaning(to, () => this.#host.do("rename", path, { to }));
    for (const file of moved) file.path = to + file.path.slice(path.length);
  }

  /** Forgets every file, as when the interpreter is about to be rewound. */
  abandon(): void {
    for (const file of this.#files) file.isOrphan = true;
    this.#files = [];
  }

  #orphaning(path: string, takeName: () => void): void {
    const file = this.at(path);

    file?.holdWhole();
    takeName();
    if (file) file.isOrphan = true;
  }
}
