# Rename calc_total to line_total across the project and show the diff.
import difflib
import re
import sys
from pathlib import Path

for path in sorted(Path("project").rglob("*.py")):
    old = path.read_text()
    new, count = re.subn(r"\bcalc_total\b", "line_total", old)
    if not count:
        continue
    compile(new, str(path), "exec")
    path.write_text(new)
    sys.stdout.writelines(
        difflib.unified_diff(old.splitlines(True), path.read_text().splitlines(True), f"a/{path}", f"b/{path}", n=0)
    )
