import type { Buffer } from "node:buffer";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { MAX_TRANSFER_BYTES } from "../../../../runtime/sandbox/file_protocol.ts";
import { type Posix, PosixError } from "../../files/posix/posix.ts";
import type { RemoteConnection } from "../connection.ts";
import {
  encodeFlags,
  encodeName,
  encodePath,
  encodeTime,
  malformedReply,
  parseCount,
  parseEntries,
  parseLock,
  parseName,
  parseRealPath,
  parseStat,
  parseStatFs,
  type Request,
} from "./protocol.ts";
import { Session, type Timing } from "./session.ts";

const TIMING: Timing = { idleMs: 60_000, timeoutSeconds: 60 };
const METERED_TIMING: Timing = { ...TIMING, idleMs: 3000 };

const STALE = "The connection to the backend was lost after this file was opened, which closed it and released its " +
  "locks. Open it again.";

/**
 * File system calls on a remote machine. Each is one round trip to a helper there, which starts on first use.
 * Concurrent calls are pipelined. A connection can have only one of these at a time.
 */
export function remotePosix(
  connection: RemoteConnection,
  timing: Timing = connection.transport.isMetered ? METERED_TIMING : TIMING,
): Posix & AsyncDisposable {
  const closing = new AbortController();
  /** The session that holds each descriptor. No number is used twice. */
  const sessionsByFd = new Map<number, Session>();
  let lastFd = 0;
  let current: Session | undefined;
  let starting: Promise<Session> | undefined;

  function session(): Session | Promise<Session> {
    closing.signal.throwIfAborted();
    if (current?.isAlive) return current;

    return starting ??= Session.start(connection, timing, closing.signal)
      .then((started) => current = started)
      .finally(() => starting = undefined);
  }

  function sessionOf(fd: number): Session {
    const owner = sessionsByFd.get(fd);
    if (!owner) throw new PosixError("EBADF");
    if (!owner.isAlive) throw new PosixError("ESTALE", STALE);
    return owner;
  }

  async function onPath(operation: string, path: string, ...rest: Request[number][]): Promise<Buffer> {
    const request = [operation, encodePath(path), ...rest] as const;
    return (await session()).call(request);
  }

  function onFile(operation: string, fd: number, ...rest: Request[number][]): Promise<Buffer> {
    return sessionOf(fd).call([operation, fd, ...rest]);
  }

  return {
    realPath: async (path) => parseRealPath(await onPath("real_path", path)),
    stat: async (path) => parseStat(await onPath("stat", path)),
    lstat: async (path) => parseStat(await onPath("lstat", path)),
    statfs: async (path) => parseStatFs(await onPath("statfs", path)),
    readlink: async (path) => parseName(await onPath("readlink", path)),
    list: async (path) => parseEntries(await onPath("list", path)),
    access: async (path, mode) => void await onPath("access", path, requireInRange(mode, 7)),
    umask: async () => parseCount(await (await session()).call(["umask"]), 0o777),

    mkdir: async (path, mode) => void await onPath("mkdir", path, mode & 0o7777),
    rmdir: async (path) => void await onPath("rmdir", path),
    unlink: async (path) => void await onPath("unlink", path),
    rename: async (path, to) => void await onPath("rename", path, encodePath(to)),
    link: async (existing, path) => void await onPath("link", existing, encodePath(path)),
    symlink: async (target, path) => void await onPath("symlink", path, encodeName(target)),
    chmod: async (path, mode) => void await onPath("chmod", path, mode & 0o7777),
    chown: async (path, uid, gid) => void await onPath("chown", path, uid, gid),
    utime: async (path, atime, mtime) => void await onPath("utime", path, encodeTime(atime), encodeTime(mtime)),

    async open(path, flags, mode) {
      const fd = ++lastFd;
      const request = ["open", fd, encodePath(path), encodeFlags(flags), mode & 0o7777] as const;
      const owner = await session();

      await owner.call(request);
      sessionsByFd.set(fd, owner);
      return fd;
    },

    async close(fd) {
      const owner = sessionsByFd.get(fd);
      if (!owner) throw new PosixError("EBADF");
      sessionsByFd.delete(fd);

      // If the helper is lost, so is the descriptor.
      await owner.call(["close", fd]).catch((error) => error instanceof PosixError && Promise.reject(error));
    },

    fstat: async (fd) => parseStat(await onFile("fstat", fd)),
    fchmod: async (fd, mode) => void await onFile("fchmod", fd, mode & 0o7777),

    async read(fd, position, length) {
      const bytes = await onFile("read", fd, requireInRange(position), requireInRange(length, MAX_TRANSFER_BYTES));
      if (bytes.length > length) throw malformedReply();
      return new Uint8Array(bytes);
    },

    async write(fd, position, bytes) {
      const length = requireInRange(bytes.length, MAX_TRANSFER_BYTES);
      return parseCount(await sessionOf(fd).call(["write", fd, requireInRange(position), length], bytes), length);
    },

    truncate: async (fd, size) => void await onFile("truncate", fd, requireInRange(size)),
    sync: async (fd, what) => void await onFile("sync", fd, what),

    lockFile: async (fd, type) => void await onFile("lock_file", fd, type),
    lockRange: async (fd, lock) => void await onFile("lock_range", fd, ...lock),
    findLock: async (fd, lock) => parseLock(await onFile("find_lock", fd, ...lock)),

    async [Symbol.asyncDispose]() {
      closing.abort(new ToolError("failed", "The runtime was closed."));
      await starting?.catch(() => {});
      await current?.close(closing.signal.reason);
    },
  };
}

function requireInRange(value: number, max = Number.MAX_SAFE_INTEGER): number {
  if (value < 0 || value > max) throw new PosixError("EINVAL");
  return value;
}
