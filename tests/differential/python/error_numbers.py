import errno
import os
import pickle

for attempt in [
    lambda: open("missing.txt"),  # noqa: SIM115
    lambda: os.mkdir("logs"),
    lambda: os.rmdir("logs"),
    lambda: open("logs"),  # noqa: SIM115
    lambda: os.rename("missing.txt", "other.txt"),
    lambda: os.close(999),
    lambda: os.stat("x" * 300),
    lambda: os.readlink("logs"),
]:
    try:
        attempt()
    except OSError as error:
        print(repr(error), error, error.errno, errno.errorcode[error.errno], repr(pickle.loads(pickle.dumps(error))))

for number in [*range(1, 35), 44, 110, 111, 999]:
    print(repr(OSError(number, os.strerror(number))))
print(errno.ENOENT, errno.EACCES, errno.EWOULDBLOCK, repr(OSError()), repr(OSError("text")))
