import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

job = contextvars.ContextVar("job")


def size(path):
    return job.get(None), len(tools.read_file(path=path)["content"])


async def worker(todo, sizes):
    while True:
        path = await todo.get()
        job.set(path)
        sizes.append(await asyncio.to_thread(size, path))
        todo.task_done()


async def main():
    todo, sizes = asyncio.Queue(maxsize=1), []
    workers = [asyncio.create_task(worker(todo, sizes)) for _ in range(3)]
    for path in Path("docs").iterdir():
        await todo.put(str(path))
    await todo.join()
    print(sorted(sizes), len(workers))
    with ThreadPoolExecutor() as pool:
        print(await asyncio.get_running_loop().run_in_executor(pool, size, "app.ini"))


asyncio.run(main())
