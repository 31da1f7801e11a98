# Download all pages of the product API at once and list what is sold out.
import asyncio
from pathlib import Path

import aiohttp

BASE = Path("site_url.txt").read_text().strip()


async def get_page(session, page):
    async with session.get(f"{BASE}/api/products", params={"page": page}, raise_for_status=True) as response:
        return (await response.json())["items"]


async def main():
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30)) as session:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(get_page(session, page)) for page in (1, 2, 3)]
    print("Sold out:", [p["name"] for task in tasks for p in task.result() if not p["stock"]])


if __name__ == "__main__":
    asyncio.run(main())
