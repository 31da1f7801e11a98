"""Turns a CSV file of made-up sales into a table and a chart: talaria run examples/sales_chart.py"""

import matplotlib.pyplot as plt
import pandas as pd

sales = pd.read_csv(inputs.get("csv", "examples/sales.csv"))
sales["revenue"] = sales["units"] * sales["unit_price"]

revenue = sales.pivot_table(index="month", columns="region", values="revenue", aggfunc="sum")
display(revenue, name="revenue")

revenue.plot.bar(title="Revenue by region", xlabel="Month", ylabel="Revenue ($)", rot=0)
plt.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
