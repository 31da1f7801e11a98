# Split the sales into one Excel sheet per region and verify the workbook.
import pandas as pd

df = pd.read_csv("data/sales.csv", parse_dates=["date"])
with pd.ExcelWriter("regions.xlsx") as writer:
    for region, rows in df.groupby("region"):
        rows.drop(columns="region").to_excel(writer, sheet_name=region, index=False)

sheets = pd.read_excel("regions.xlsx", sheet_name=None)
for name, sheet in sheets.items():
    print(f"{name}: {len(sheet)} rows, {sheet['quantity'].sum()} units, first on {sheet['date'].min().date()}")
print("Nothing lost:", sum(map(len, sheets.values())) == len(df))
