"""Compares a call to a Python tool with a bare request by the same HTTP library. Install the client first."""

import asyncio
import itertools
import statistics
import tempfile
import time

import httpx

from talaria import Talaria

CALLS = 2000
times = []


def sync_tool():
    times.append(time.perf_counter())


async def async_tool():
    sync_tool()


async def bare_requests(url):
    async with httpx.AsyncClient(trust_env=False) as client:
        for _ in range(CALLS):
            await client.get(f"{url}/healthz")
            sync_tool()


def median_ms():
    median = statistics.median(later - earlier for earlier, later in itertools.pairwise(times)) * 1000
    times.clear()
    return median


with tempfile.TemporaryDirectory() as home, Talaria.start(home=home, toolsets=[]) as talaria:
    for tool in (sync_tool, async_tool):
        asyncio.run(bare_requests(talaria.url))
        bare = median_ms()
        talaria.execute(f"for _ in range({CALLS}): tools.call()", {"call": tool}).raise_for_status()
        call = median_ms()
        print(f"{tool.__name__}: {call:.2f} ms a call, {call / bare:.1f} times a bare request of {bare:.2f} ms")
