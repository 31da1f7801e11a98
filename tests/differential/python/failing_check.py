import atexit
import re
import sys
from pathlib import Path

atexit.register(print, "checked")
report = open("broken.txt", "w")
broken = 0
for page in sorted(Path("docs").glob("*.md")):
    for link in re.findall(r"\]\((.+?)\)", page.read_text()):
        if not (page.parent / link).exists():
            broken += 1
            report.write(f"{page}: {link}\n")
sys.exit(1 if broken else 0)
