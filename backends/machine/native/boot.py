"""Given to `python -c`. It loads our modules from the input, so no file is written. Any Python must parse it."""

import os
import sys

FROM_HOST, TO_HOST = 3, 4
LENGTH_DIGITS = 10

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("It is Python " + sys.version.split()[0] + ".")

# A file in the workspace must not shadow a module that we import.
sys.path[:] = filter(None, sys.path)


def read(length):
    data = b""
    while len(data) < length:
        data += os.read(FROM_HOST, length - len(data)) or sys.exit("Its input was cut short.")
    return data


def load(name, source):
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = "<talaria>/" + name

    package, _, member = name.rpartition(".")
    if package:
        setattr(sys.modules[package], member, module)
    exec(compile(source, module.__file__, "exec"), vars(module))


parts = read(int(read(LENGTH_DIGITS))).decode().split("\0")
for name, source in zip(parts[::2], parts[1::2]):
    load(name, source)

sys.modules["talaria_native.main"].main(FROM_HOST, TO_HOST)
