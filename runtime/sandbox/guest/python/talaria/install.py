"""Turns a new Pyodide into the interpreter that scripts get. This runs once, before the snapshot is taken."""

import asyncio
import importlib
import io
import os
import sys
import time
from asyncio import events, mixins

from talaria import (
    command_line,
    cpu_time,
    dbm,
    digest_names,
    display_hooks,
    event_loop,
    exit_functions,
    file_functions,
    freeze,
    hermes_tools,
    http_clients,
    ipv6_addresses,
    large_ranges,
    library,
    local_time,
    locales,
    locks,
    machine_facts,
    max_size,
    package_folders,
    pbkdf2,
    programs,
    strftime,
    temporary,
    threads,
    turns,
    unsupported,
    workspace,
)
from talaria.builtin import like_builtin

# A rewind forgets every import, so these would cost each run milliseconds. Each makes the image a little larger.
COMMON_MODULES = """
    base64 bisect collections copy csv dataclasses datetime decimal difflib enum fnmatch fractions functools glob
    hashlib heapq html itertools json logging math operator pathlib pprint random re shlex shutil statistics string
    struct tempfile textwrap typing unicodedata urllib.parse uuid _strptime encodings.ascii encodings.latin_1
    encodings.utf_8_sig talaria.displays talaria.ipython_display talaria.required_imports talaria.script
""".split()


def install() -> None:
    for part in (threads, workspace, local_time, strftime):
        part.install()
    for name in COMMON_MODULES:
        importlib.import_module(name)

    # Pyodide runs asyncio on JavaScript's event loop, which a rewind cannot reach.
    events._set_running_loop(None)
    events._set_event_loop_policy(event_loop.HostEventLoopPolicy())
    asyncio.run = asyncio.runners.run
    mixins._LoopBoundMixin._get_loop = event_loop.rebinding_loop_of  # type: ignore[attr-defined]
    vars(time).update(sleep=like_builtin(event_loop.sleep))

    sys.argv = ["script.py"]
    for name in ("_", "PWD", "PYTHONINSPECT"):
        os.environ.pop(name, None)

    for part in (cpu_time, display_hooks, file_functions, large_ranges, locales, locks, max_size, temporary, turns):
        part.install()
    for part in (dbm, hermes_tools, library, package_folders, http_clients, pbkdf2, programs, unsupported):
        part.install()
    for part in (digest_names, ipv6_addresses, machine_facts):
        part.install()

    for stream in (sys.stdout, sys.stderr):
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(line_buffering=True)

    freeze.specialise()
    command_line.remember_environment()
    exit_functions.install()
