"""What nearly every script does."""

import json
import os.path
import time
from pathlib import Path

for n in range(3):
    answer = _call_tool("echo", {"n": n, "text": "a line\n"})
    assert answer["args"]["text"].startswith("a")
    print(json.dumps(answer), f"{n:>4}", os.path.basename(Path("a") / "b"), time.time())
