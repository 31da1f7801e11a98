# List the TODO and FIXME comments in the source tree.
import re
from pathlib import Path

PATTERN = re.compile(r"(?:#|//)\s*(TODO|FIXME):?\s*(.*)")
found = []
for path in sorted(Path("project").rglob("*")):
    if path.suffix not in (".py", ".js"):
        continue
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if match := PATTERN.search(line):
            found.append((match[1], f"{path}:{number}", match[2]))

for kind, where, text in sorted(found):
    print(f"{kind:5} {where:36} {text}")
print(len(found), "in all")
