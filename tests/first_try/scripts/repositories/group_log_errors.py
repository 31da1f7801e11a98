# Group the errors in the application log by message and exception.
import logging
import re
import sys
from collections import Counter
from pathlib import Path

logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("triage")

entries = re.split(r"\n(?=\d{4}-\d\d-\d\d )", Path("logs/app.log").read_text().strip())
groups = Counter()
for entry in entries:
    first, *trace = entry.splitlines()
    _, _, level, message = first.split(" ", 3)
    if level == "ERROR":
        groups[re.sub(r"\d+", "N", message), trace[-1] if trace else "no traceback"] += 1

log.info("Read %d entries", len(entries))
for (message, cause), count in groups.most_common():
    log.warning("%dx %s (%s)", count, message, cause)
