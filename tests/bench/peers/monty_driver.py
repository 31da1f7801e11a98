"""Monty: each run checks a new session out of a pool of warm workers."""

from host_functions import HOST_FUNCTIONS
from pydantic_monty import CollectString, Monty
from serve import serve


def run(code: str) -> str:
    printed = CollectString()

    with pool.checkout(limits={"max_suspensions": 10_000}) as session:
        session.feed_run(code, external_lookup=HOST_FUNCTIONS, print_callback=printed)
    return printed.output


with Monty() as pool:
    serve(run)
