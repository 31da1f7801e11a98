"""Says what to do about the mistakes that models often make in a script."""

from __future__ import annotations

import linecache
import re
import sys

COMMON_TOOLS = "read_file write_file list_files search_files terminal web_search web_extract http_request".split()

SET_LANGUAGE = 'This ran as Python. If it is JavaScript or TypeScript, set language to "javascript" or "typescript".'

USE_NATIVE = 'To run on the machine\'s own Python, set engine to "native".'
ONLY_NATIVE = r"""(?x)
    module\ '(signal|hashlib|threading|os)'.*'(alarm|setitimer|scrypt|get_native_id|sendfile|sched_getaffinity)'
    | module\ 'os'.*'(geteuid|getegid|getgroups)'
    | unsupported\ hash\ type\ (ripemd160|sha512_2|sm3)
"""
NATIVE_MODULES = ("grp", "pwd", "resource", "syslog", "venv")
TOO_WIDE = r"too large to convert to C (ssize_t|long)$|<= sys\.maxsize|'[lL]' format requires"

JAVASCRIPT_GLOBALS = "Array Buffer Date JSON Math Object Promise console fetch require undefined".split()
JAVASCRIPT_LINE = r"""(?x)
    ^\s*(//|/\*|(const|let|var)\s+[\w${\[]|(export|interface|throw)\s+\w|(for|if|while|try)\b.*\{\s*$|for\s*\(.*\sof\s)
    | ^\s*import\s.*["'] | ^\s*return\b.*;\s*$
    | \bfunction\b[\s*\w]*\( | \bnew\s+[A-Z] | => | [=!]== | `.*\$\{ | \b(console|JSON|Promise|Object|Math)\.\w+\(
"""


def hint_for(error: BaseException) -> str | None:
    if isinstance(error, SyntaxError) and _is_in_javascript(error):
        return SET_LANGUAGE
    if sys.platform == "emscripten" and (hint := _platform_hint(error)):
        return hint
    if not isinstance(error, NameError) or not (missing := re.match(r"name '(\w+)'", str(error))):
        return None

    name = missing[1]
    if name in COMMON_TOOLS:
        return f"To call that tool, write tools.{name}(...)."
    return SET_LANGUAGE if name in JAVASCRIPT_GLOBALS or _is_unquoted_key(name, error) else None


def _platform_hint(error: BaseException) -> str | None:
    """For errors that the same code would not raise on an ordinary machine."""
    message = error.args[0] if error.args and isinstance(error.args[0], str) else ""

    if re.match(ONLY_NATIVE, message):
        return f"The sandbox does not have this. {USE_NATIVE}"
    if isinstance(error, ModuleNotFoundError) and error.name in NATIVE_MODULES:
        return USE_NATIVE
    if isinstance(error, KeyError) and message in ("USER", "LOGNAME"):
        return "A script's os.environ does not have the user's name. Call getpass.getuser()."
    if re.search(TOO_WIDE, message):
        return f"The sandbox is a 32-bit platform, where a size or a C long must be below 2**31. {USE_NATIVE}"
    return None


def _is_in_javascript(error: SyntaxError) -> bool:
    """Only the first line and the faulty one count, because a Python script may hold JavaScript in a string."""
    if not (error.filename or "").startswith("<script"):
        return False

    lines = linecache.getlines(error.filename or "")
    first = next((line for line in lines if line.strip()), "")
    return any(re.search(JAVASCRIPT_LINE, line) for line in (first, error.text or "") if not line.startswith("#"))


def _is_unquoted_key(name: str, error: NameError) -> bool:
    """`await tools.read_file({ path: "a" })` is valid Python too."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next

    source = "".join(linecache.getlines(last.tb_frame.f_code.co_filename)) if last else ""
    return bool(re.search(rf"tools\.\w+\(\{{\s*{name}\s*:", source))
