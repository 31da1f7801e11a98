# Find broken relative links in the documentation and suggest what was meant.
import re
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import urlparse

pages = sorted(Path("docs").glob("*.md"))
for page in pages:
    for label, target in re.findall(r"\[([^\]]+)\]\(([^)]+)\)", page.read_text()):
        if urlparse(target).scheme:
            status = "external"
        elif (page.parent / target).resolve().exists():
            status = "ok"
        else:
            status = f"BROKEN, similar: {get_close_matches(target, [p.name for p in pages])}"
        print(f"{page}: [{label}] {target} {status}")
