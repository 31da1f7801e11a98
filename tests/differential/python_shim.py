"""Runs a script from stdin on native CPython, with a Talaria server's tools as its globals."""

import json
import os
import sys
from types import ModuleType

job = json.load(sys.stdin)


class ToolError(Exception):
    def __init__(self, message, code, tool):
        super().__init__(message)
        self.message, self.code, self.tool = message, code, tool


def _call_tool(name, args=None):
    from http.client import HTTPConnection

    connection = HTTPConnection(job["host"])
    headers = {"authorization": f"Bearer {job['token']}", "content-type": "application/json"}
    connection.request("POST", f"/v1/tools/{name}", json.dumps(args or {}), headers)

    response = connection.getresponse()
    body = json.load(response)
    connection.close()

    if response.status != 200:
        raise ToolError(body["error"]["message"], body["error"]["code"], name)
    return body


async def _call_tool_async(name, args=None):
    import asyncio

    return await asyncio.to_thread(_call_tool, name, args)


def _call_tools(calls, return_exceptions=False):
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(_call_tool, name, args) for name, args in calls]
    return [(return_exceptions and future.exception()) or future.result() for future in futures]


class Tools:
    def __getattr__(self, name):
        return lambda **args: _call_tool(name, args)


shim = sys.modules["__main__"]
script = sys.modules["__main__"] = ModuleType("__main__")
vars(script).update(
    _call_tool=_call_tool,
    _call_tool_async=_call_tool_async,
    _call_tools=_call_tools,
    tools=Tools(),
    ToolError=ToolError,
    inputs=job["inputs"],
    __file__=os.path.abspath("script.py"),
)

sys.argv = ["script.py"]
sys.path[0] = os.getcwd()
exec(compile(job["code"], "<script>", "exec"), vars(script))
