import asyncio


async def slow():
    try:
        await asyncio.sleep(30)
    finally:
        print("cancelled")


async def main():
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(slow())
            group.create_task(_call_tool_async("read_file", {"path": "missing"}))
    except* ToolError as errors:
        print([error.code for error in errors.exceptions])
    try:
        await asyncio.wait_for(slow(), 0.02)
    except TimeoutError:
        print("timed out")


with asyncio.Runner() as runner:
    runner.run(main())
    print(runner.run(asyncio.sleep(0, "again")))
