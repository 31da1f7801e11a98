# Load the CSV export and the shipping table straight from the site and add shipping to median prices.
import pandas as pd

base = open("site_url.txt").read().strip()
products = pd.read_csv(f"{base}/export.csv")
shipping = pd.read_html(f"{base}/about")[0]

medians = products.groupby("category", as_index=False)["price"].median()
combined = medians.merge(shipping, how="cross")
combined["total"] = combined["price"] + combined["Fee"]
print(combined.pivot(index="category", columns="Zone", values="total").to_csv(float_format="%.3f"))
