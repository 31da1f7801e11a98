"""Parsing and compiling, as every run does for its script."""

import ast
import random

SCRIPT = '''
import json, re
from pathlib import Path

def summarise(rows: list[dict], limit=10):
    """Returns the largest."""
    return sorted((row for row in rows if row["n"] > 1), key=lambda row: -row["n"])[:limit]

try:
    with open(f"{Path.cwd()}/a.txt") as file:
        print(json.dumps({"n": [n * 2 for n in range(3)], "text": re.sub(r"a+", "", file.read())}))
except OSError as error:
    pass
'''

for n in range(400):
    random.seed(n << 200)
    compile(ast.parse(SCRIPT), "<script>", "exec")
