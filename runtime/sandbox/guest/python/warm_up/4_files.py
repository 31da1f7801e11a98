"""Files, CSV, dates and errors."""

import csv
import hashlib
import io
import traceback
from datetime import UTC, datetime, timedelta
from pathlib import Path

path = Path("table.csv")
start = datetime(2024, 1, 1, tzinfo=UTC)

with open(path, "w", newline="") as file:
    csv.writer(file).writerows([("day", "n"), *(((start + timedelta(n)).isoformat(), n) for n in range(3000))])

for _ in range(3):
    days = [
        datetime.fromisoformat(row["day"]).strftime("%Y-%m") for row in csv.DictReader(io.StringIO(path.read_text()))
    ]

for each in Path().glob("*.csv"):
    print(each.name, each.stat().st_size, hashlib.sha256(each.read_bytes()).hexdigest(), len(set(days)))

try:
    int("one")
except ValueError:
    traceback.print_exc()
