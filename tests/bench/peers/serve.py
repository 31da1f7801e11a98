"""The side of a driver that talks to the benchmark: a JSON line in, a JSON line out."""

import json
import sys
import time
from collections.abc import Callable

# A slow peer makes fewer repeats, so that the whole comparison stays short.
ENOUGH_SECONDS = 1


def serve(run: Callable[[str], str]) -> None:
    """Answers each `{code, repeats}` with the mean time and the last output. `run` raises if a script fails."""
    for line in sys.stdin:
        request = json.loads(line)
        began = time.perf_counter()
        done = 0

        while done < request["repeats"] and time.perf_counter() - began < ENOUGH_SECONDS:
            output = run(request["code"])
            done += 1

        elapsed = time.perf_counter() - began
        print(json.dumps({"ms": elapsed * 1000 / done, "output": output}), flush=True)
