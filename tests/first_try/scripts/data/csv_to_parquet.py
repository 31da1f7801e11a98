# Convert the sales CSV to Parquet and check a filtered read.
import pandas as pd

df = pd.read_csv("data/sales.csv", parse_dates=["date"])
df.to_parquet("sales.parquet", index=False)

back = pd.read_parquet("sales.parquet")
print("Same columns:", list(back.columns) == list(df.columns))
print("Rows:", len(back))
big = pd.read_parquet("sales.parquet", columns=["order_id", "product", "quantity"], filters=[("quantity", ">=", 9)])
print(big.to_string(index=False))
