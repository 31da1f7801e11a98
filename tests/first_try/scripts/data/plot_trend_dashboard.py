# Plot visitors with a trend line next to a histogram of the residuals.
import csv
from datetime import date

import matplotlib

matplotlib.use("Agg")
import matplotlib.dates as mdates
import matplotlib.pyplot as plt
import numpy as np

with open("data/monthly.csv") as f:
    rows = list(csv.DictReader(f))
months = [date.fromisoformat(r["month"]) for r in rows]
y = np.array([int(r["visitors"]) for r in rows])
x = np.arange(len(y))
slope, intercept = np.polyfit(x, y, 1)

fig, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
left.plot(months, y, marker=".", label="Visitors")
left.plot(months, slope * x + intercept, "--", label="Trend")
left.xaxis.set_major_locator(mdates.YearLocator())
left.legend()
counts, _, _ = right.hist(y - (slope * x + intercept), bins=6)
plt.tight_layout()
plt.savefig("trend.png", dpi=80)
plt.close()

print(f"Trend: {slope:+.2f} visitors per month")
print("Residual histogram:", counts.astype(int).tolist())
print("Image height and width:", plt.imread("trend.png").shape[:2])
