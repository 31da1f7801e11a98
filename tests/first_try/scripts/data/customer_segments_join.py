# Join orders to customers, compare segments and list customers who never ordered.
import pandas as pd

sales = pd.read_csv("data/sales.csv").assign(revenue=lambda d: d.quantity * d.unit_price)
customers = pd.read_csv("data/customers.csv")
merged = customers.merge(sales, on="customer", how="left", indicator=True, validate="one_to_many")

print("Never ordered:", merged.loc[merged["_merge"] == "left_only", "customer"].tolist())
active = merged.query("_merge == 'both'")
print(pd.crosstab(active["segment"], active["country"]).to_string())
share = active.groupby("segment")["revenue"].sum() / active["revenue"].sum()
for segment, value in share.items():
    print(f"{segment:<10} {value:6.1%}")
