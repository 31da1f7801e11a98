import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor


async def title(path):
    await asyncio.sleep(0.01)
    return (await _call_tool_async("read_file", {"path": path}))["content"].splitlines()[0]


with ThreadPoolExecutor(2) as pool:
    print(list(pool.map(lambda path: asyncio.run(title(path)), ["docs/guide.md", "docs/setup.md"])))
loop = asyncio.new_event_loop()
thread = threading.Thread(target=loop.run_forever)
thread.start()
print(asyncio.run_coroutine_threadsafe(title("app.ini"), loop).result(timeout=20))
loop.call_soon_threadsafe(loop.stop)
thread.join()
loop.close()
