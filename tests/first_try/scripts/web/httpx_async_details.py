# Fetch the details of several products concurrently, three at a time.
import asyncio

import httpx


async def fetch(client, limit, product_id):
    async with limit:
        response = await client.get(f"/api/products/{product_id}")
    if response.is_error:
        return f"{product_id}: HTTP {response.status_code}"
    return "{id}: {name}, {stock} in stock".format(**response.json())


async def main():
    limit = asyncio.Semaphore(3)
    async with httpx.AsyncClient(base_url=open("site_url.txt").read().strip()) as client:
        lines = await asyncio.gather(*(fetch(client, limit, i) for i in (1, 5, 8, 13, 21, 34)))
    print("\n".join(lines))


asyncio.run(main())
