"""Merges a folder of CSV exports, whatever their encoding and delimiter, then asks to remove it. See over_http.ts."""

import csv
import io
import shlex
from decimal import Decimal

folder = inputs["folder"]


def text_of(path):
    try:
        return tools.read_file(path=path)["content"]
    except ToolError:
        return tools.read_file(path=path, encoding="windows-1252")["content"]


orders = []
for entry in tools.list_files(path=folder, glob="*.csv")["entries"]:
    text = text_of(entry["path"])
    delimiter = max(",;\t", key=text.splitlines()[0].count)

    for row in csv.DictReader(io.StringIO(text), delimiter=delimiter):
        cells = {name.strip().lower(): value.strip() for name, value in row.items()}
        orders.append((cells["customer"], Decimal(cells["amount"].replace(",", "."))))

with open(f"{folder}.csv", "w", newline="") as merged:
    csv.writer(merged).writerows([("customer", "amount"), *orders])
print(f"Merged {len(orders)} orders into {folder}.csv")

# This one needs approval. The run waits for it, and then does none of the calls above again.
tools.terminal(cmd=f"rm -r -- {shlex.quote(folder)}")

{"customers": sorted({customer for customer, _ in orders}), "total": str(sum(amount for _, amount in orders))}
