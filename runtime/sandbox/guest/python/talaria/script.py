"""Runs one script, from its job to its outcome."""

import contextvars
import os
import random
import sys
from types import ModuleType
from typing import Any

from talaria import (
    command_line,
    cpu_time,
    exit_functions,
    local_time,
    package_folders,
    packages,
    recursion,
    scoring,
    temporary,
    terminal_call,
    threads,
    unsupported,
    wire,
    workspace,
)
from talaria.bridge import SCRIPT_GLOBALS
from talaria.evaluation import compile_script, describe, encode_result, evaluate
from talaria.host import Kind, flush_output, host
from talaria.tracebacks import script_name

# The id of a `done` frame tells `main.ts` what its payload is.
DATA, FAILURE, REPR = 0, 1, 2

JAVASCRIPT_MODULES = ("js", "pyodide_js")


run_thread = host.threads.run_thread

# How many scripts this interpreter has run. Only a kept one gets past 1.
_runs = 0

# Pyodide starts each run with no context variables. A session's are kept here, such as the precision of `decimal`.
_session_context = contextvars.Context()


def connect(device: str) -> None:
    """Called once in each process, just before its memory is saved as the clean image."""
    host.connect(device)

    # Pyodide puts this back at each start. `WorkspaceFinder` takes its place.
    sys.path[:] = filter(None, sys.path)
    for name in [name for name in sys.modules if name.partition(".")[0] in JAVASCRIPT_MODULES]:
        del sys.modules[name]


def run_next() -> bool:
    """Runs the next script. Returns False if it imported a JavaScript module, which a rewind cannot undo."""
    job = wire.decode(host.read()[2])

    try:
        try:
            is_data, payload = encode_result(_session_context.run(_run, job) if job["keep"] else _run(job))
            status = DATA if is_data else REPR
        finally:
            _shut_down(keep=job["keep"])
    except BaseException as error:
        status, payload = FAILURE, wire.encode(describe(error))

    host.write(Kind.DONE, status, payload)
    return not any(name in sys.modules for name in JAVASCRIPT_MODULES)


def _run(job: dict[str, Any]) -> object:
    global _runs
    _runs += 1

    if _runs == 1:
        random.seed(int(job["seed"], 16))
        package_folders.reseed()
        workspace.enter(job["workspace"])
        temporary.enter(job.get("temporaryFolder"))
        local_time.enter(job.get("timeZone", "UTC"))
        command_line.set_home(job["home"])
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(SCRIPT_GLOBALS, __file__=os.path.join(job["workspace"], "script.py"))
        if path := job.get("scriptPath"):
            main.__file__ = sys.argv[0] = path
            workspace.import_also_from(os.path.dirname(path))
        if job.get("hasStdin"):
            unsupported.allow_input()
    else:
        recursion.apply_limit()

    names = vars(sys.modules["__main__"])
    names["inputs"] = wire.decode(job["inputs"])

    if job.get("hasPackages"):
        packages.load_planned()

    cpu_time.enter(job["code"])
    code = compile_script(job["code"], script_name(_runs))
    return scoring.run(job["scoring"], code, names) if "scoring" in job else evaluate(code, names)


def _shut_down(*, keep: bool) -> None:
    """Does what CPython does at exit, except for what a later script in a kept interpreter still needs."""
    try:
        if keep:
            threads.join_others(skip_pools=True)
            host.abandon_requests()
            workspace.flush_files()
        else:
            exit_functions.run()
            workspace.finish_files()
            temporary.leave()
    finally:
        cpu_time.pause()
        terminal_call.report_unfinished()
        flush_output()
