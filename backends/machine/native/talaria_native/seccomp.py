"""A filter that makes each system call that could change a file wait for the relay, whether Python or C makes it.

It confines nothing. It lets the host save a file's old state first, at no cost to a script that writes nothing.
"""

from __future__ import annotations

import os
import struct
import sys

# By machine: its number in a filter, the number of `seccomp` itself, and those of the calls.
# fmt: off
MACHINES = {
    "x86_64": (0xC000003E, 317, {
        "open": 2, "truncate": 76, "rename": 82, "mkdir": 83, "rmdir": 84, "creat": 85, "link": 86, "unlink": 87,
        "symlink": 88, "chmod": 90, "fchmod": 91, "openat": 257, "mkdirat": 258, "unlinkat": 263, "renameat": 264,
        "linkat": 265, "symlinkat": 266, "fchmodat": 268, "renameat2": 316, "openat2": 437, "fchmodat2": 452,
    }),
    "aarch64": (0xC00000B7, 277, {
        "mkdirat": 34, "unlinkat": 35, "symlinkat": 36, "linkat": 37, "renameat": 38, "truncate": 45, "fchmod": 52,
        "fchmodat": 53, "openat": 56, "renameat2": 276, "openat2": 437, "fchmodat2": 452,
    }),
}
# fmt: on

FLAGS_ARGUMENT = {"open": 1, "openat": 2}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
ALLOW, NOTIFY = 0x7FFF0000, 0x7FC00000
NUMBER_OFFSET, MACHINE_OFFSET, ARGUMENTS_OFFSET = 0, 4, 16

PR_SET_NO_NEW_PRIVS = 38
SET_MODE_FILTER = 1
SPEC_ALLOW, NEW_LISTENER, WAIT_KILLABLE_RECV = 4, 8, 32

# An older kernel cannot let a call go on once it has been held.
FIRST_KERNEL = (5, 5)


def install() -> int | None:
    """Returns the descriptor on which the calls are reported, or None if this system cannot do that."""
    system = os.uname()
    if sys.platform != "linux" or system.machine not in MACHINES or sys.maxsize < 2**32:
        return None

    try:
        import ctypes

        if tuple(map(int, system.release.replace("-", ".").split(".")[:2])) < FIRST_KERNEL:
            return None
        if not _can_read_descendants():
            return None

        libc = ctypes.CDLL(None)
        # The filter needs this, and the command sandbox has set it. Elsewhere it would keep a user from using sudo.
        if os.geteuid() == 0:
            libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    except (ImportError, OSError, AttributeError, ValueError):
        return None

    machine, seccomp, calls = MACHINES[system.machine]
    code = _compile(machine, calls)
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))

    for flags in (SPEC_ALLOW | NEW_LISTENER | WAIT_KILLABLE_RECV, SPEC_ALLOW | NEW_LISTENER):
        listener: int = libc.syscall(*map(ctypes.c_long, (seccomp, SET_MODE_FILTER, flags)), program)
        if listener >= 0:
            return listener
    return None


def _can_read_descendants() -> bool:
    """The relay reads paths from their memory. That needs the /proc of this PID namespace, and no strict Yama."""
    os.close(os.open("/proc/self/mem", os.O_RDONLY))
    if os.readlink("/proc/self") != str(os.getpid()):
        return False

    try:
        with open("/proc/sys/kernel/yama/ptrace_scope", "rb") as setting:
            return int(setting.read()) <= 1
    except FileNotFoundError:
        return True


def _compile(machine: int, calls: dict[str, int]) -> bytes:
    allow, notify = (RETURN, 0, 0, ALLOW), (RETURN, 0, 0, NOTIFY)
    steps = [(LOAD, 0, 0, MACHINE_OFFSET), (IF_EQUAL, 1, 0, machine), allow, (LOAD, 0, 0, NUMBER_OFFSET)]

    for name, number in calls.items():
        then = [notify]
        if name in FLAGS_ARGUMENT:
            then = [
                (LOAD, 0, 0, ARGUMENTS_OFFSET + 8 * FLAGS_ARGUMENT[name]),
                (IF_ANY_BIT, 0, 1, WRITING),
                *then,
                allow,
            ]
        steps += [(IF_EQUAL, 0, len(then), number), *then]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, allow])
