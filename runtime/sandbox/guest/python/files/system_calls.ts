/**
 * Makes the host's files visible to Python at their own paths. This replaces Emscripten's system calls, below the C
 * library, so that SQLite and compiled packages see the same files, and so that paths stay bytes.
 */

import { FileType, type FolderEntry, type RangeLock } from "../../../file_protocol.ts";
import type { Pyodide, SystemCall } from "../pyodide.ts";
import type { HostFile } from "./host_file.ts";
import { AT_FDCWD, type HostFiles, type HostStream, O } from "./host_files.ts";
import { DIRENT_BYTES, Structs } from "./structs.ts";

const AT = { noFollow: 256, removeFolder: 512 };
const FCNTL = { getFlags: 3, setFlags: 4, findLock: [12, 36], lock: [13, 14, 37, 38] };
const [PROT_WRITE, MAP_SHARED] = [2, 1];

/** What a handler gives if the call is about an in-memory file, which Emscripten then serves. */
const IN_MEMORY = Symbol("in memory");

/** `null` and `undefined` mean 0. */
type Result = number | null | void | typeof IN_MEMORY;

/** A 64-bit argument comes as a `bigint`, and is passed on as a number. */
type Handler = (...args: number[]) => Result;

export function takeOverSystemCalls(pyodide: Pyodide, files: HostFiles): void {
  const structs = new Structs(pyodide._module.memory);
  const handlers = { ...pathCalls(pyodide, files, structs), ...descriptorCalls(files, structs) };

  for (const [name, handler] of Object.entries(handlers)) {
    const original = pyodide.systemCalls.get(name)!;

    const call: SystemCall = (...args) => {
      try {
        const result = handler(...args.map(Number));
        return result === IN_MEMORY ? original(...args) : result ?? 0;
      } catch (error) {
        if (error instanceof pyodide._module.FS.ErrnoError) return -error.errno;
        throw error;
      }
    };
    pyodide.systemCalls.set(name, call);
  }
}

function pathCalls({ _module: { FS } }: Pyodide, files: HostFiles, structs: Structs): Record<string, Handler> {
  const { client } = files;

  function at(folder: number, address: number, onHost: (path: string) => Result): Result {
    const path = files.pathOf(structs.text(address), folder);
    return path === undefined ? IN_MEMORY : onHost(path);
  }

  /** With no path, these calls are about the descriptor itself. */
  function atOrOn(folder: number, address: number, onHost: (path: string) => Result): Result {
    if (structs.text(address) !== "" || folder === AT_FDCWD) return at(folder, address, onHost);
    return files.streamOf(folder) ? onHost(files.pathOfDescriptor(folder)) : IN_MEMORY;
  }

  const stat = (folder: number, path: number, target: number, flags: number) =>
    at(folder, path, (path) => structs.setStat(target, client.call("stat", path, !(flags & AT.noFollow))));
  const chmod = (folder: number, path: number, mode: number, flags: number) =>
    at(folder, path, (path) => client.call("chmod", path, mode & 0o7777, !(flags & AT.noFollow)));
  const unlink = (folder: number, path: number, flags: number) =>
    at(folder, path, (path) => void client.call(flags & AT.removeFolder ? "rmdir" : "unlink", path));

  function enter(given: string): void {
    const path = files.pathOf(given);
    if (path === undefined) FS.chdir(given.startsWith("/") ? given : `${files.cwd}/${given}`);
    files.cwd = path === undefined ? FS.cwd() : client.call("enter", path);
  }

  return {
    __syscall_stat64: (path, target) => stat(AT_FDCWD, path, target, 0),
    __syscall_lstat64: (path, target) => stat(AT_FDCWD, path, target, AT.noFollow),
    __syscall_newfstatat: stat,
    __syscall_chmod: (path, mode) => chmod(AT_FDCWD, path, mode, 0),
    __syscall_fchmodat2: chmod,
    __syscall_rmdir: (path) => unlink(AT_FDCWD, path, AT.removeFolder),
    __syscall_unlinkat: unlink,
    __syscall_chdir: (path) => enter(structs.text(path)),
    __syscall_fchdir: (fd) => enter(files.pathOfDescriptor(fd)),
    __syscall_umask_js: (mask) => client.call("umask", mask & 0o777),

    __syscall_openat: (folder, path, flags, more) =>
      at(folder, path, (path) => files.open(path, flags, more ? structs.int(more) : 0).fd),
    __syscall_faccessat: (folder, path, mode) => at(folder, path, (path) => client.call("access", path, mode & 7)),
    __syscall_mkdirat: (folder, path, mode) => at(folder, path, (path) => client.call("mkdir", path, mode & 0o7777)),
    __syscall_symlinkat: (target, folder, path) =>
      at(folder, path, (path) => client.call("symlink", structs.text(target), path)),
    __syscall_readlinkat: (folder, path, target, room) =>
      at(folder, path, (path) => structs.setText(target, room, client.call("readlink", path))),
    __syscall_statfs64: (path, _size, target) =>
      at(AT_FDCWD, path, (path) => structs.setStatFs(target, client.call("statfs", path))),
    __syscall_fchownat: (folder, path, uid, gid, flags) =>
      at(folder, path, (path) => client.call("chown", path, idOf(uid), idOf(gid), !(flags & AT.noFollow))),
    __syscall_utimensat: (folder, path, times, flags) =>
      atOrOn(folder, path, (path) => client.call("utime", path, ...structs.times(times), !(flags & AT.noFollow))),

    __syscall_mknodat: (folder, path) =>
      at(folder, path, () => {
        throw client.error("EPERM");
      }),

    __syscall_getcwd(target, room) {
      const length = structs.setText(target, room, `${files.cwd}\0`);
      if (length === 0 || structs.bytes(target)[length - 1] !== 0) throw client.error("ERANGE");
      return length;
    },

    __syscall_renameat(folder, path, toFolder, to) {
      const [from, onto] = [files.pathOf(structs.text(path), folder), files.pathOf(structs.text(to), toFolder)];
      if (from === undefined && onto === undefined) return IN_MEMORY;
      if (from === undefined || onto === undefined) throw client.error("EXDEV");
      files.rename(from, onto);
    },

    __syscall_truncate64: (path, size) =>
      at(AT_FDCWD, path, (path) => {
        if (size < 0) throw client.error("EINVAL");
        const stream = files.open(path, 1, 0);

        try {
          stream.node.file.truncate(size);
        } finally {
          FS.close(stream);
        }
      }),
  };
}

function descriptorCalls(files: HostFiles, structs: Structs): Record<string, Handler> {
  const { client, mappings } = files;

  function on(fd: number, onHost: (file: HostFile, stream: HostStream) => Result): Result {
    const stream = files.streamOf(fd);
    return stream ? onHost(stream.node.file, stream) : IN_MEMORY;
  }

  function require(condition: boolean, errno: string): void {
    if (!condition) throw client.error(errno);
  }

  function lockAt(address: number, { node: { file }, position }: HostStream): RangeLock {
    const { type, whence, start, length } = structs.lock(address);
    const from = start + (whence === 2 ? file.fstat().size : whence * position) + Math.min(length, 0);

    require(type !== undefined && whence >= 0 && whence <= 2 && from >= 0, "EINVAL");
    const isToEnd = from + Math.abs(length) > Number.MAX_SAFE_INTEGER;
    return [type!, Math.min(from, Number.MAX_SAFE_INTEGER), isToEnd ? 0 : Math.abs(length)];
  }

  return {
    __syscall_fstat64: (fd, target) => on(fd, (file) => structs.setStat(target, file.fstat())),
    __syscall_fstatfs64: (fd, _size, target) =>
      on(fd, ({ path }) => structs.setStatFs(target, client.call("statfs", path))),
    __syscall_fdatasync: (fd) => on(fd, (file) => file.sync(true)),
    __syscall_fchmod: (fd, mode) => on(fd, ({ handle }) => client.call("fchmod", handle, mode & 0o7777)),
    __syscall_fallocate: (fd) => on(fd, () => require(false, "EOPNOTSUPP")),

    // SQLite takes the sandbox for root, and so gives each journal to the owner of its database.
    __syscall_fchown32: (fd, uid, gid) =>
      on(fd, (file) => {
        const stat = file.fstat();
        if (stat.uid !== idOf(uid) || stat.gid !== idOf(gid)) {
          client.call("chown", file.path, idOf(uid), idOf(gid), false);
        }
      }),

    __syscall_ftruncate64: (fd, size) =>
      on(fd, (file, { flags }) => {
        require(Number.isSafeInteger(size) && size >= 0 && flags !== 0, "EINVAL");
        file.truncate(size);
      }),

    __syscall_getdents64: (fd, target, room) =>
      on(fd, (file, stream) => {
        const dots = [".", ".."].map((name): FolderEntry => [name, FileType.folder, file.stat.ino]);
        const all = stream.getdents ??= [...dots, ...client.call("list", file.path)];
        const entries = all.slice(stream.position, stream.position + Math.floor(room / DIRENT_BYTES));

        entries.forEach((entry, index) => structs.setDirent(target + index * DIRENT_BYTES, entry, ++stream.position));
        return entries.length * DIRENT_BYTES;
      }),

    // This never waits for a lock, because that would block the other threads. `locks.py` retries instead.
    __syscall_fcntl64: (fd, command, more) =>
      on(fd, (file, stream) => {
        if (command === FCNTL.getFlags) return stream.flags & O.accessMode | (file.appends ? O.append : 0);
        if (command === FCNTL.setFlags) {
          return require(Boolean(structs.int(more) & O.append) === file.appends, "EINVAL");
        }
        if (FCNTL.lock.includes(command)) return file.lockRange(lockAt(structs.int(more), stream));
        if (!FCNTL.findLock.includes(command)) return IN_MEMORY;

        structs.setLock(structs.int(more), client.call("findLock", file.handle, lockAt(structs.int(more), stream)));
      }),

    _mmap_js: (length, protection, kind, fd, position, isAllocated, address) =>
      on(fd, (file, { flags }) => {
        const how = { isShared: Boolean(kind & MAP_SHARED), isWritable: Boolean(protection & PROT_WRITE) };
        require(flags !== 1 && !(how.isShared && how.isWritable && flags === 0), "EACCES");

        structs.setInt(address, mappings.map({ file, length: length >>> 0, position, ...how }));
        structs.setInt(isAllocated, 1);
      }),

    _msync_js(address) {
      const file = mappings.fileAt(address >>> 0);
      return file ? file.sync(true) : IN_MEMORY;
    },

    _munmap_js: (address) => mappings.fileAt(address >>> 0) ? mappings.unmap(address >>> 0) : IN_MEMORY,
  };
}

/** -1 leaves an owner as it is. */
function idOf(id: number): number {
  return id === -1 ? id : id >>> 0;
}
