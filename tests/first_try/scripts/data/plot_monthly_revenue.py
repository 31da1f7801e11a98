# Chart monthly revenue by region as a stacked bar chart.
from pathlib import Path

import pandas as pd

df = pd.read_csv("data/sales.csv", parse_dates=["date"])
df["revenue"] = df.quantity * df.unit_price
table = df.groupby([df.date.dt.strftime("%Y-%m"), "region"]).revenue.sum().unstack(fill_value=0)

ax = table.plot(kind="bar", stacked=True, figsize=(7, 4), title="Revenue by month", rot=0)
ax.set_ylabel("USD")
ax.figure.savefig("revenue.png", dpi=80, bbox_inches="tight")
print(table.to_string())
print("Legend:", [t.get_text() for t in ax.get_legend().get_texts()])
print("Saved a PNG:", Path("revenue.png").read_bytes().startswith(b"\x89PNG"))
