"""Makes file system calls for the host, on Python 3.6 or later. protocol.ts describes the requests and replies."""

import binascii
import contextlib
import errno
import fcntl
import os
import signal
import stat
import struct
import sys
from typing import BinaryIO, Callable, Dict, List, Optional, Tuple

FROM_HOST, TO_HOST = 3, 4
MAX_LINKS = 40

# Python names these only from 3.9.
F_OFD_GETLK, F_OFD_SETLK = 36, 37
FLOCK_STRUCT = struct.Struct("hhqqi4x")

RANGE_LOCKS = {b"shared": fcntl.F_RDLCK, b"exclusive": fcntl.F_WRLCK, b"none": fcntl.F_UNLCK}
FILE_LOCKS = {b"shared": fcntl.LOCK_SH, b"exclusive": fcntl.LOCK_EX, b"none": fcntl.LOCK_UN}
OPEN_FLAGS = {b"a": os.O_APPEND, b"c": os.O_CREAT, b"x": os.O_EXCL, b"t": os.O_TRUNC, b"d": os.O_DIRECTORY}

descriptors: Dict[bytes, int] = {}


class Unsupported(Exception):
    """Its message is an error's name, and then the reason."""


def failure(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def is_link(path: bytes) -> bool:
    return stat.S_ISLNK(os.lstat(path).st_mode)


def describe(info: os.stat_result) -> bytes:
    numbers = (info.st_size, info.st_dev, info.st_ino, info.st_nlink, info.st_uid, info.st_gid, info.st_blocks)
    times = [b"%d.%09d" % divmod(time, 10**9) for time in (info.st_atime_ns, info.st_mtime_ns, info.st_ctime_ns)]
    return b"|".join([b"%x" % info.st_mode] + [b"%d" % number for number in numbers] + times)


def real_path(path: bytes) -> bytes:
    real, rest, links = b"", path.split(b"/"), 0

    while rest:
        name = rest.pop(0)
        if name == b"..":
            real = real.rpartition(b"/")[0]
        elif name not in (b"", b"."):
            try:
                target = os.readlink(real + b"/" + name)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.ENOENT, errno.ENOTDIR):
                    raise
                real += b"/" + name
                continue

            links += 1
            if links > MAX_LINKS:
                raise failure(errno.ELOOP)
            if target.startswith(b"/"):
                real = b""
            rest[:0] = target.split(b"/")
    return real or b"/"


def statfs(path: bytes) -> bytes:
    info = os.statvfs(os.path.dirname(path) if is_link(path) else path)
    return b"%d|%d|%d|%d|%d|%d" % (
        info.f_frsize,
        info.f_blocks,
        info.f_bfree,
        info.f_bavail,
        info.f_files,
        info.f_ffree,
    )


def type_of(entry: "os.DirEntry[bytes]") -> int:
    if entry.is_file(follow_symlinks=False):
        return stat.S_IFREG
    if entry.is_dir(follow_symlinks=False):
        return stat.S_IFDIR
    return stat.S_IFLNK if entry.is_symlink() else entry.stat(follow_symlinks=False).st_mode


def list_folder(path: bytes) -> bytes:
    if is_link(path):
        raise failure(errno.ENOTDIR)

    lines = []
    with os.scandir(path) as entries:
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                lines.append(b"%x %d ./%s/\n" % (type_of(entry), entry.inode(), entry.name))
    return b"".join(lines)


def access(path: bytes, mode: bytes) -> None:
    if is_link(path) or os.access(path, int(mode)):
        return
    is_read_only = int(mode) & os.W_OK and os.statvfs(path).f_flag & os.ST_RDONLY
    raise failure(errno.EROFS if is_read_only else errno.EACCES)


def umask() -> bytes:
    mask = os.umask(0)
    os.umask(mask)
    return b"%d" % mask


def chmod(path: bytes, mode: bytes) -> None:
    if is_link(path):
        raise failure(errno.ENOTSUP)
    os.chmod(path, int(mode))


def is_special(mode: int) -> bool:
    return stat.S_IFMT(mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


def open_file(handle: bytes, path: bytes, letters: bytes, mode: bytes) -> None:
    flags = os.O_RDONLY if b"w" not in letters else os.O_RDWR if b"r" in letters else os.O_WRONLY
    flags |= sum(flag for letter, flag in OPEN_FLAGS.items() if letter in letters)

    # Even opening a pipe or a device can have an effect. With these two flags, the system refuses before it does so.
    if not flags & (os.O_EXCL | os.O_DIRECTORY):
        with contextlib.suppress(FileNotFoundError):
            if is_special(os.lstat(path).st_mode):
                raise failure(errno.ENXIO)

    fd = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, int(mode))
    if is_special(os.fstat(fd).st_mode):
        os.close(fd)
        raise failure(errno.ENXIO)
    descriptors[handle] = fd


def read(handle: bytes, position: bytes, length: bytes) -> bytes:
    data = b""
    while True:
        part = os.pread(descriptors[handle], int(length) - len(data), int(position) + len(data))
        data += part
        if not part or len(data) == int(length):
            return data


def write(handle: bytes, position: bytes, _length: bytes, data: bytes = b"") -> bytes:
    fd = descriptors[handle]
    appends = fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_APPEND
    return b"%d" % (os.write(fd, data) if appends else os.pwrite(fd, data, int(position)))


def range_call(command: int, handle: bytes, kind: bytes, start: bytes, length: bytes) -> bytes:
    lock = FLOCK_STRUCT.pack(RANGE_LOCKS[kind], os.SEEK_SET, int(start), int(length), 0)
    try:
        return fcntl.fcntl(descriptors[handle], command, lock)
    except OSError as error:
        if error.errno != errno.EINVAL or kind == b"none" or min(int(start), int(length)) < 0:
            raise
        raise Unsupported("ENOLCK The backend's kernel lacks these locks. Use one with Linux 3.15 or later.") from None


def lock_range(*arguments: bytes) -> None:
    range_call(F_OFD_SETLK, *arguments)


def find_lock(*arguments: bytes) -> bytes:
    kind, _, start, length, _ = FLOCK_STRUCT.unpack(range_call(F_OFD_GETLK, *arguments))
    if kind == fcntl.F_UNLCK:
        return b""
    return b"%s|%d|%d" % (b"shared" if kind == fcntl.F_RDLCK else b"exclusive", start, length)


OPERATIONS: Dict[bytes, Callable[..., Optional[bytes]]] = {
    b"ping": lambda: None,
    b"real_path": real_path,
    b"stat": lambda path: describe(os.stat(path)),
    b"lstat": lambda path: describe(os.lstat(path)),
    b"statfs": statfs,
    b"readlink": os.readlink,
    b"list": list_folder,
    b"access": access,
    b"umask": umask,
    b"mkdir": lambda path, mode: os.mkdir(path, int(mode)),
    b"rmdir": os.rmdir,
    b"unlink": os.unlink,
    b"rename": os.rename,
    b"link": lambda existing, path: os.link(existing, path, follow_symlinks=False),
    b"symlink": lambda path, target: os.symlink(target, path),
    b"chmod": chmod,
    b"chown": lambda path, uid, gid: os.lchown(path, int(uid), int(gid)),
    b"utime": lambda path, atime, mtime: os.utime(path, ns=(int(atime), int(mtime)), follow_symlinks=False),
    b"open": open_file,
    b"close": lambda handle: os.close(descriptors.pop(handle)),
    b"fstat": lambda handle: describe(os.fstat(descriptors[handle])),
    b"fchmod": lambda handle, mode: os.fchmod(descriptors[handle], int(mode)),
    b"read": read,
    b"write": write,
    b"truncate": lambda handle, size: os.ftruncate(descriptors[handle], int(size)),
    b"sync": lambda handle, what: (os.fdatasync if what == b"data" else os.fsync)(descriptors[handle]),
    b"lock_file": lambda handle, kind: fcntl.flock(descriptors[handle], FILE_LOCKS[kind] | fcntl.LOCK_NB),
    b"lock_range": lock_range,
    b"find_lock": find_lock,
}


def perform(name: bytes, arguments: List[bytes]) -> Tuple[bytes, str]:
    try:
        return OPERATIONS[name](*arguments) or b"", ""
    except OSError as error:
        return b"", errno.errorcode.get(error.errno or 0, "EIO")
    except (KeyError, OverflowError, ValueError):
        return b"", "EINVAL"
    except Unsupported as error:
        return b"", str(error)


def serve(requests: BinaryIO, replies: BinaryIO, timeout: int) -> None:
    # The alarm ends this process if the host goes silent. It is off only during a call.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(timeout)

    mark = requests.readline().rstrip(b"\n")
    replies.write(mark)
    replies.flush()

    for line in requests:
        size, name, *words = line.split()
        data = requests.read(int(size))
        if not line.endswith(b"\n") or len(data) < int(size):
            return

        signal.alarm(0)
        arguments = [word.decode("unicode_escape").encode("latin-1") for word in words]
        value, error = perform(name, arguments + ([binascii.a2b_base64(data)] if data else []))

        signal.alarm(timeout)
        replies.write(value + mark + error.encode() + mark)
        replies.flush()


with open(FROM_HOST, "rb") as requests, open(TO_HOST, "wb") as replies:
    # launch.sh runs helper.sh unless it sees this.
    print("helper started", flush=True)
    serve(requests, replies, int(sys.argv[1]))
