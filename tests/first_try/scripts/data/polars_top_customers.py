# Use Polars to find the five customers who spent most in the second quarter.
import polars as pl

top = (
    pl.scan_csv("data/sales.csv", try_parse_dates=True)
    .filter(pl.col("date").dt.quarter() == 2)
    .group_by("customer")
    .agg((pl.col("quantity") * pl.col("unit_price")).sum().alias("spent"), pl.len().alias("orders"))
    .join(pl.scan_csv("data/customers.csv").select("customer", "country"), on="customer")
    .sort(["spent", "customer"], descending=[True, False])
    .head(5)
    .collect()
)
for row in top.iter_rows(named=True):
    print("{customer} ({country}): {spent:.2f} in {orders} orders".format(**row))
