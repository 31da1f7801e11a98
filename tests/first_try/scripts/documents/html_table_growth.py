# Read the table in an HTML report and publish it again with a growth column.
from pathlib import Path

import pandas as pd

df = pd.read_html("docs/report.html", attrs={"id": "results"}, thousands=",")[0].set_index("Region")
df["Growth"] = df["Q2"] / df["Q1"] - 1
styled = df.style.format({"Growth": "{:+.1%}"}).highlight_max(subset="Growth", color="lightgreen")
Path("growth.html").write_text(styled.to_html())

print(df.round(3).to_string())
print("Highlight in the page:", "lightgreen" in Path("growth.html").read_text())
