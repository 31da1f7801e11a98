"""Locks the file that its argument names, as another program would.

Each line of input is `file TYPE` or `range TYPE START LENGTH`.
"""

import errno
import fcntl
import os
import sys

TYPES = {"shared": fcntl.LOCK_SH, "exclusive": fcntl.LOCK_EX}

fd = os.open(sys.argv[1], os.O_RDWR)

for line in sys.stdin:
    scope, kind, *numbers = line.split()
    try:
        if scope == "file":
            fcntl.flock(fd, TYPES[kind] | fcntl.LOCK_NB)
        else:
            start, length = map(int, numbers)
            fcntl.lockf(fd, TYPES[kind] | fcntl.LOCK_NB, length, start)
        answer = "ok"
    except OSError as error:
        answer = errno.errorcode[error.errno]
    os.write(1, f"{answer}\n".encode())
