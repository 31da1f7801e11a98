# Give a quick overview of the housing data set.
import pandas as pd

df = pd.read_csv("data/housing.csv")
print("Shape:", df.shape)
print(df.head())
print(df.describe().round(2))
print("\nCorrelation with price:")
print(df.corr()["price"].drop("price").round(3).to_string())
df["size"] = pd.cut(df["area"], [0, 70, 120, 200], labels=["small", "medium", "large"])
print(df.groupby("size", observed=True)["price"].median().to_string())
