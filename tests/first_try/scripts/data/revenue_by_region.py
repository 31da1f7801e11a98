# Summarise revenue by region and name the best-selling product.
import pandas as pd

df = pd.read_csv("data/sales.csv", parse_dates=["date"])
df["revenue"] = df["quantity"] * df["unit_price"]
print(f"{len(df)} orders from {df['date'].min():%Y-%m-%d} to {df['date'].max():%Y-%m-%d}")

summary = (
    df.groupby("region")
    .agg(orders=("order_id", "count"), revenue=("revenue", "sum"), average=("revenue", "mean"))
    .sort_values("revenue", ascending=False)
)
print(summary.round(2).to_string())
print("Best seller by units:", df.groupby("product")["quantity"].sum().idxmax())
