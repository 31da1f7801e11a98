"""Tool calls in turn, from tasks and from threads."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor


async def main() -> None:
    await asyncio.sleep(0.001)
    await asyncio.gather(*(_call_tool_async("echo", {"n": n}) for n in range(50)))


for n in range(6000):
    assert _call_tool("echo", {"path": f"files/{n}.txt", "text": "a line\n" * 9})["args"]["path"].startswith("files")

asyncio.run(main())
_call_tools(("echo", {"n": n}) for n in range(50))
time.sleep(0.001)

with ThreadPoolExecutor(2) as pool:
    print(list(pool.map(lambda n: tools.echo(n=n), range(4))))
