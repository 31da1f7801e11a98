import type { OpenFlags } from "../../../../runtime/sandbox/file_protocol.ts";
import {
  ignoreErrno,
  isFile,
  isFolder,
  lstatIfPresent,
  lstatRecorded,
  pathsBelow,
  type Posix,
} from "../posix/posix.ts";
import { isWhole, type TrackedFile } from "./change_set.ts";
import type { ChangeTracker } from "./change_tracker.ts";

export interface TrackedPosix extends Posix {
  /** Starts tracking a descriptor that was opened earlier. */
  adopt(fd: number, path: string, flags: OpenFlags): Promise<void>;
  /** Closes the extra descriptors that it opened for backups. */
  release(): Promise<void>;
}

interface Opened {
  path: string;
  flags: OpenFlags;
  /** Present if it is open for writing. */
  file?: TrackedFile | null;
  /** A second descriptor for reading the file, if this one is write-only. */
  reader?: number;
}

/** The tracker's file system, with every change recorded before it is made. */
export function trackedPosix(tracker: ChangeTracker): TrackedPosix {
  const { posix, log } = tracker;
  const opened = new Map<number, Opened>();

  async function register(fd: number, path: string, flags: OpenFlags, file?: TrackedFile | null): Promise<void> {
    const needsReader = file?.isOriginal && !file.lost && !isWhole(file) && !flags.read;
    const reader = needsReader ? await ignoreErrno("any", () => posix.open(path, { read: true }, 0)) : undefined;
    opened.set(fd, { path, flags, file, reader });
  }

  async function unregister(fd: number): Promise<void> {
    const reader = opened.get(fd)?.reader;
    opened.delete(fd);
    if (reader !== undefined) await posix.close(reader);
  }

  async function overwrite<Value>(
    fd: number,
    start: number,
    end: number,
    change: () => Value,
  ): Promise<Awaited<Value>> {
    const { file, reader = fd } = opened.get(fd) ?? {};
    if (!file) return await change();

    if (log.isWasteful) log.compact(opened.values().flatMap(({ file }) => file ? [file] : []));
    tracker.check(file, await posix.fstat(fd));
    await tracker.backUp(file, reader, start, end);

    try {
      return await change();
    } finally {
      tracker.changed(file, await posix.fstat(fd));
    }
  }

  async function create(path: string, make: () => unknown): Promise<void> {
    await tracker.observe(path);
    await make();
    await tracker.recordResult(path);
  }

  async function alter(path: string, change: () => unknown): Promise<void> {
    const file = await tracker.observe(path);
    await change();
    if (file) tracker.changed(file, await posix.lstat(path));
  }

  /** Makes a change that removes or replaces the file at a path. */
  async function displace(path: string, file: TrackedFile | null, change: () => unknown): Promise<void> {
    const links = isFile(file?.first) ? (await lstatIfPresent(posix, path))?.nlink ?? 1 : 1;

    await tracker.backUp(file, path);
    await change();
    if (file) tracker.unlinked(file, links);
  }

  async function remove(path: string, change: () => unknown): Promise<void> {
    await tracker.beforeWrite?.(path);
    await displace(path, await tracker.observe(path), change);
    tracker.setPath(path, null);
  }

  return {
    ...posix,

    async adopt(fd, path, flags) {
      await register(fd, path, flags, flags.write ? await ignoreErrno("any", () => tracker.observe(path)) : undefined);
    },

    async release() {
      for (const fd of opened.keys()) await unregister(fd);
    },

    async open(path, flags, mode) {
      const mayChange = flags.write || flags.create || flags.truncate;
      if (mayChange) await tracker.beforeWrite?.(path);
      let file = mayChange ? await tracker.observe(path) : undefined;
      if (file && flags.truncate && !flags.exclusive) await tracker.backUp(file, path);

      const fd = await posix.open(path, flags, mode);
      try {
        if (file === null || (file && flags.truncate)) file = await tracker.recordResult(path, await posix.fstat(fd));
        await register(fd, path, flags, file);
        return fd;
      } catch (error) {
        await posix.close(fd);
        throw error;
      }
    },

    async close(fd) {
      await unregister(fd);
      await posix.close(fd);
    },

    write(fd, position, bytes) {
      const start = opened.get(fd)?.flags.append ? Infinity : position;
      return overwrite(fd, start, start + bytes.length, () => posix.write(fd, position, bytes));
    },

    truncate: (fd, size) => overwrite(fd, size, Infinity, () => posix.truncate(fd, size)),

    async fchmod(fd, mode) {
      const { path, file } = opened.get(fd) ?? {};

      if (file || path === undefined) await overwrite(fd, 0, 0, () => posix.fchmod(fd, mode));
      else await alter(path, () => posix.fchmod(fd, mode));
    },

    mkdir: (path, mode) => create(path, () => posix.mkdir(path, mode)),
    symlink: (target, path) => create(path, () => posix.symlink(target, path)),
    rmdir: (path) => remove(path, () => posix.rmdir(path)),
    unlink: (path) => remove(path, () => posix.unlink(path)),
    chmod: (path, mode) => alter(path, () => posix.chmod(path, mode)),
    chown: (path, uid, gid) => alter(path, () => posix.chown(path, uid, gid)),
    utime: (path, atime, mtime) => alter(path, () => posix.utime(path, atime, mtime)),

    async link(existing, path) {
      const file = await tracker.observe(existing);
      await tracker.observe(path);
      await posix.link(existing, path);
      tracker.setPath(path, file);
    },

    async rename(path, to) {
      for (const each of [path, to]) await tracker.beforeWrite?.(each);
      const [file, displaced] = [await tracker.observe(path), await tracker.observe(to)];
      if (!file || file === displaced) return await posix.rename(path, to);

      const moved = new Map([[path, file as TrackedFile | null]]);
      const movedTo = (old: string) => to + old.slice(path.length);

      await tracker.backUpIfSmall(file, path);
      for await (const [below] of isFolder(file.first) ? pathsBelow(posix, path) : []) {
        moved.set(below, await tracker.observe(below));
        await tracker.observe(movedTo(below), lstatRecorded);
      }

      await displace(to, displaced, () => posix.rename(path, to));
      for (const [old, movedFile] of moved) {
        tracker.setPath(old, null);
        tracker.setPath(movedTo(old), movedFile);
      }
      for (const descriptor of opened.values()) {
        if (moved.has(descriptor.path)) descriptor.path = movedTo(descriptor.path);
      }
    },
  };
}
