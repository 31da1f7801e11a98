# Split a JSON Lines event stream into sessions and compute the funnel.
import json

import pandas as pd

with open("data/events.jsonl") as f:
    events = pd.json_normalize([json.loads(line) for line in f])
events["ts"] = pd.to_datetime(events["ts"])
events = events.sort_values(["user", "ts"])
gap = events.groupby("user")["ts"].diff()
events["session"] = (gap.isna() | (gap > pd.Timedelta(minutes=45))).cumsum()

total = events["session"].nunique()
print("Sessions:", total)
for step in ["view", "cart", "purchase"]:
    count = events.loc[events["type"] == step, "session"].nunique()
    print(f"{step:>8}: {count} ({count / total:.0%})")
print(events.groupby("props.device")["props.ms"].median().to_json())
