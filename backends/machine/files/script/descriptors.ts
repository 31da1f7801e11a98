import { isWithin } from "../../../../runtime/lib/paths.ts";
import type { FileOperations, LockType, OpenFlags, RangeLock } from "../../../../runtime/sandbox/file_protocol.ts";
import { identityOf, ignoreErrno, isFile, type Posix, PosixError } from "../posix/posix.ts";
import type { Request } from "./request.ts";

export interface Descriptor {
  /** Absent while a run is being replayed, and if the file could not be opened again afterwards. */
  fd?: number;
  /** Its real path, as far as the script's own operations tell. */
  path: string;
  flags: OpenFlags;
  identity: string;
  isFile: boolean;
  fileLock: LockType;
}

export type Stamp = [size: number, mtime: string];

/** POSIX gives a process one set of range locks for each file. One of its descriptors holds them for all. */
export interface RangeLocks {
  holder: Descriptor;
  locks: RangeLock[];
}

/** The open files and the locks of one interpreter. Both live and replayed operations update it. */
export class Descriptors {
  readonly open: Map<number, Descriptor> = new Map();
  /** By the file's identity. */
  readonly rangeLocks: Map<string, RangeLocks> = new Map();
  /** How the script last saw each file that is open, or that it has used under a lock that it still holds. */
  readonly stamps: Map<string, { path: string; stamp: Stamp }> = new Map();
  /** The script's own mask, once it has set one. */
  umask?: number;

  get holdsLocks(): boolean {
    return this.rangeLocks.size > 0 || this.open.values().some(({ fileLock }) => fileLock !== "none");
  }

  get(handle: number): Descriptor & { fd: number } {
    const descriptor = this.open.get(handle);
    if (descriptor?.fd !== undefined) return descriptor as Descriptor & { fd: number };

    throw new PosixError("ESTALE", "This file was closed when an earlier run was stopped. Open it again.");
  }

  /** The descriptor through which to take a range lock. One that cannot take it hands its locks over first. */
  holderFor(descriptor: Descriptor, [type]: RangeLock): Descriptor {
    const { holder = descriptor } = this.rangeLocks.get(descriptor.identity) ?? {};
    return type === "none" || canLock(holder, type) ? holder : descriptor;
  }

  /** Records an operation that succeeded. For an `open`, `fd` is the new descriptor. */
  note(request: Request, value: unknown, fd?: number): void {
    switch (request[0]) {
      case "open": {
        const { path, stat } = value as ReturnType<FileOperations["open"]>;
        const file = { identity: identityOf(stat), isFile: isFile(stat) };

        this.open.set(request[1], { fd, path, flags: request[3], ...file, fileLock: "none" });
        return this.stamp(request[1], [stat.size, stat.mtime]);
      }
      case "close":
        this.rangeLocks.delete(this.open.get(request[1])?.identity ?? "");
        this.open.delete(request[1]);
        return this.#forgetClosedFiles();
      case "lockFile":
        this.open.get(request[1])!.fileLock = request[2];
        return this.#forgetClosedFiles();
      case "lockRange":
        return this.#noteRangeLock(this.open.get(request[1])!, request[2]);
      case "rename":
        return this.#noteRename(...value as ReturnType<FileOperations["rename"]>);
      case "unlink":
        return this.#forgetFileAt(value as string);
      case "umask":
        this.umask = request[1];
    }
  }

  stamp(handle: number, stamp: Stamp): void {
    const descriptor = this.open.get(handle);
    if (descriptor?.isFile) this.stamps.set(descriptor.identity, { path: descriptor.path, stamp });
  }

  async closeAll(posix: Posix): Promise<void> {
    const fds = Array.from(this.open.values(), ({ fd }) => fd);
    this.open.clear();
    this.rangeLocks.clear();
    this.stamps.clear();

    for (const fd of fds) {
      if (fd !== undefined) await ignoreErrno("any", () => posix.close(fd));
    }
  }

  #noteRangeLock(descriptor: Descriptor, lock: RangeLock): void {
    const holder = this.holderFor(descriptor, lock);
    const locks = withLock(this.rangeLocks.get(descriptor.identity)?.locks ?? [], lock);

    if (locks.length > 0) this.rangeLocks.set(descriptor.identity, { holder, locks });
    else if (this.rangeLocks.delete(descriptor.identity)) this.#forgetClosedFiles();
  }

  #noteRename(from: string, to: string): void {
    if (from !== to) this.#forgetFileAt(to);

    for (const named of [...this.open.values(), ...this.stamps.values()]) {
      if (isWithin(named.path, from)) named.path = to + named.path.slice(from.length);
    }
  }

  #forgetFileAt(path: string): void {
    for (const [identity, seen] of this.stamps) {
      if (seen.path === path) this.stamps.delete(identity);
    }
  }

  #forgetClosedFiles(): void {
    if (this.holdsLocks) return;

    const open = new Set(this.open.values().map(({ identity }) => identity));
    for (const identity of this.stamps.keys()) {
      if (!open.has(identity)) this.stamps.delete(identity);
    }
  }
}

export function canLock({ flags }: Descriptor, type: LockType): boolean {
  return type === "none" || Boolean(type === "shared" ? flags.read : flags.write);
}

/** The locks that are held after `lock` has replaced the ranges that it overlaps. */
function withLock(held: readonly RangeLock[], lock: RangeLock): RangeLock[] {
  const endOf = ([, start, length]: RangeLock) => length === 0 ? Infinity : start + length;
  const [start, end] = [lock[1], endOf(lock)];

  const remains = held.flatMap((old) => {
    const parts = [[old[1], Math.min(endOf(old), start)], [Math.max(old[1], end), endOf(old)]] as const;
    return parts.filter(([from, to]) => from < to)
      .map(([from, to]): RangeLock => [old[0], from, to === Infinity ? 0 : to - from]);
  });
  return lock[0] === "none" ? remains : [...remains, lock];
}
