"""Given to `python -c`. It reads our modules from the input, so no file is written. Any Python must parse it."""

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


parts = read(int(read(LENGTH_DIGITS))).decode().split("\0")
sources = dict(zip(parts[::2], parts[1::2]))


class OurModules:
    """Compiles a module only when it is imported, as most runs need few of them."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return type(sys.__spec__)(name, cls, is_package="." not in name) if name in sources else None

    @staticmethod
    def create_module(spec):
        return None

    @staticmethod
    def exec_module(module):
        module.__file__ = "<talaria>/" + module.__name__
        exec(compile(sources[module.__name__], module.__file__, "exec"), vars(module))


sys.meta_path.insert(0, OurModules)
__import__("talaria_native.main", fromlist=["main"]).main(FROM_HOST, TO_HOST)
