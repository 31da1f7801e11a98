"""Hermes: each run is an `execute_code` call, dispatched as a model's would be. It starts a new CPython process."""

import json

from model_tools import handle_function_call
from serve import serve
from tools.file_tools import reset_file_dedup
from tools.registry import registry

from tools import code_execution_tool


def run(code: str) -> str:
    # Otherwise Hermes answers a second read of a file with "unchanged" instead of its text.
    reset_file_dedup()

    reply = handle_function_call("execute_code", {"code": code}, task_id="bench", enabled_tools=list(TOOLS))
    result = json.loads(reply)
    if result.get("status") != "success":
        raise RuntimeError(reply)
    return result["output"]


# Scripts can call only a fixed list of tools, none of them trivial, so the list is widened by one.
TOOLS = code_execution_tool.SANDBOX_ALLOWED_TOOLS | {"echo"}
code_execution_tool.SANDBOX_ALLOWED_TOOLS = TOOLS
registry.register("echo", "bench", {"name": "echo", "parameters": {}}, lambda args, **_: json.dumps(args))

serve(run)
