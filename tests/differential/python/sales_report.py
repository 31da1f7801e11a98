import csv
import statistics
from collections import defaultdict
from dataclasses import asdict, dataclass
from decimal import ROUND_HALF_UP, Decimal


@dataclass(order=True, frozen=True)
class Row:
    region: str
    revenue: Decimal


totals = defaultdict(Decimal)
with open("data/sales.csv", newline="") as f:
    for sale in csv.DictReader(f):
        totals[sale["region"]] += int(sale["units"]) * Decimal(sale["price"])
rows = sorted(Row(k, v.quantize(Decimal("0.1"), ROUND_HALF_UP)) for k, v in totals.items())
with open("report.csv", "w", newline="") as f:
    writer = csv.DictWriter(f, ["region", "revenue"])
    writer.writeheader()
    writer.writerows(asdict(row) for row in rows if row.revenue > inputs["threshold"])
print(rows, statistics.median(totals.values()), f"{statistics.stdev(totals.values()):,.2f}")
