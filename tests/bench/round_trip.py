"""Prints the milliseconds that one JSON line takes to another CPython process and back."""

import json
import subprocess
import sys
import time

ECHO = "import json, sys\nfor line in sys.stdin: print(json.dumps(json.loads(line)), flush=True)"
COUNT = 5000

with subprocess.Popen([sys.executable, "-c", ECHO], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

    def round_trip(n):
        peer.stdin.write(json.dumps({"tool": "echo", "args": {"n": n}}) + "\n")
        peer.stdin.flush()
        return json.loads(peer.stdout.readline())

    round_trip(0)
    began = time.perf_counter()
    for n in range(COUNT):
        round_trip(n)
    print((time.perf_counter() - began) * 1000 / COUNT)
