# Draw a correlation heat map and a histogram for the churn data.
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from PIL import Image

df = pd.read_csv("data/churn.csv")
corr = df.select_dtypes("number").corr()
sns.set_theme(style="whitegrid")
fig, axes = plt.subplots(1, 2, figsize=(9, 4))
sns.heatmap(corr, annot=True, fmt=".2f", cmap="coolwarm", ax=axes[0])
sns.histplot(data=df, x="tenure", hue="churned", bins=10, ax=axes[1])
fig.savefig("churn.png", dpi=70)

print(corr.round(2).to_string())
with Image.open("churn.png") as image:
    print(image.format, image.size)
