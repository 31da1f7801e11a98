"""Eryx: each run takes a new instance of a snapshot that holds the imports and the callbacks' declarations."""

from eryx import ResourceLimits, SandboxFactory
from host_functions import HOST_FUNCTIONS
from serve import serve

IMPORTS = ["json", "re", "csv", "collections", "datetime", "pathlib"]
LIMITS = ResourceLimits(max_callback_invocations=10_000)

# Plain functions, because Eryx answers them faster than coroutines.
CALLBACKS = [{"name": name, "fn": function, "description": name} for name, function in HOST_FUNCTIONS.items()]


def run(code: str) -> str:
    with pool.acquire(resource_limits=LIMITS, callbacks=CALLBACKS) as sandbox:
        return sandbox.execute(code).stdout.decode()


with SandboxFactory(imports=IMPORTS, callbacks=CALLBACKS).create_pool() as pool:
    serve(run)
