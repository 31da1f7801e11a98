# Make a Markdown table of units sold per month and product.
import pandas as pd

sales = pd.read_csv("data/sales.csv")
sales["month"] = pd.to_datetime(sales["date"]).dt.to_period("M").astype(str)
pivot = sales.pivot_table(
    index="month", columns="product", values="quantity", aggfunc="sum", fill_value=0, margins=True, margins_name="Total"
)
print("## Units sold\n")
print(pivot.to_markdown())
