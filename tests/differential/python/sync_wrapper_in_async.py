import asyncio


async def read(path):
    return (await _call_tool_async("read_file", {"path": path}))["content"]


def read_now(path):
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        return asyncio.get_event_loop().run_until_complete(read(path))
    finally:
        loop.close()


async def main():
    print(await asyncio.gather(*(asyncio.to_thread(read_now, path) for path in ["settings.py", "docs/guide.md"])))


loop = asyncio.get_event_loop()
loop.run_until_complete(main())
print(asyncio.get_event_loop() is loop)
