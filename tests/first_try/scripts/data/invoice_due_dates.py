# Work out tax and due dates for a sample of orders, in the customer's time zone.
import csv
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from itertools import islice
from zoneinfo import ZoneInfo

from dateutil.relativedelta import FR, relativedelta

with open("data/sales.csv", newline="") as f:
    for row in islice(csv.DictReader(f), 0, None, 20):
        net = Decimal(row["unit_price"]) * int(row["quantity"])
        gross = (net * Decimal("1.19")).quantize(Decimal("0.01"), ROUND_HALF_UP)
        issued = datetime.fromisoformat(row["date"]).replace(hour=17, tzinfo=ZoneInfo("Europe/Berlin"))
        due = (issued + relativedelta(months=1, weekday=FR)).astimezone(ZoneInfo("America/New_York"))
        print(f"{row['order_id']}: {gross:>8} due {due:%a %Y-%m-%d %H:%M %Z}")
