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


def run(module, source):
    module.__file__ = "<talaria>/" + module.__name__
    exec(compile(source, module.__file__, "exec"), vars(module))


def load(name, source):
    module = sys.modules[name] = type(sys)(name)

    package, _, member = name.rpartition(".")
    if package:
        setattr(sys.modules[package], member, module)
    run(module, source)


class OnImport:
    """Runs the modules that few scripts need when they are imported."""

    sources = {}

    def find_spec(self, name, path=None, target=None):
        return type(sys.__spec__)(name, self, is_package=True) if name in self.sources else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        run(module, self.sources[module.__name__])


parts = read(int(read(LENGTH_DIGITS))).decode().split("\0")
for name, source in zip(parts[::2], parts[1::2]):
    if name.startswith("talaria_http"):
        OnImport.sources[name] = source
    else:
        load(name, source)

sys.meta_path.insert(0, OnImport())
sys.modules["talaria_native.main"].main(FROM_HOST, TO_HOST)
