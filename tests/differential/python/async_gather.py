import asyncio
import glob


async def count(path, limit):
    async with limit:
        result = await _call_tool_async("read_file", {"path": path})
    return path, len(result["content"].split())


async def main():
    limit = asyncio.Semaphore(2)
    paths = sorted(glob.glob("docs/*")) + ["missing"]
    for result in await asyncio.gather(*(count(p, limit) for p in paths), return_exceptions=True):
        print(result.code if isinstance(result, ToolError) else result)
    print(sorted([await done for done in asyncio.as_completed([count(p, limit) for p in paths[:3]])]))


asyncio.run(main())
