"""Runs a program with some system calls denied, as a container's seccomp profile does: NAME,NAME PROGRAM ARG..."""

import ctypes
import os
import platform
import struct
import sys

NUMBERS = {"unshare": 272 if platform.machine() == "x86_64" else 97, "landlock_create_ruleset": 444}

program = struct.pack("HBBI", 0x20, 0, 0, 0)
for name in sys.argv[1].split(","):
    program += struct.pack("HBBI", 0x15, 0, 1, NUMBERS[name]) + struct.pack("HBBI", 0x06, 0, 0, 0x50001)
program += struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000)

libc = ctypes.CDLL(None)
code = ctypes.create_string_buffer(program)
header = ctypes.create_string_buffer(struct.pack("HP", len(program) // 8, ctypes.addressof(code)))
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, header, 0, 0) == 0
os.execvp(sys.argv[2], sys.argv[2:])
