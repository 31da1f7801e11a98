# Fill gaps in sensor readings, find outliers and report daily ranges in Tokyo time.
import numpy as np
import pandas as pd

raw = pd.read_csv("data/sensors.csv", parse_dates=["timestamp"])
wide = raw.pivot(index="timestamp", columns="sensor", values="temperature")
print("Missing:", {k: int(v) for k, v in wide.isna().sum().items()})
wide = wide.interpolate().tz_localize("UTC").tz_convert("Asia/Tokyo")

deviation = wide - wide.rolling(5, center=True, min_periods=1).median()
for sensor in wide:
    for when, value in wide.loc[np.abs(deviation[sensor]) > 6, sensor].items():
        print(f"Outlier on {sensor}: {value:.1f} at {when.isoformat()}")
print(wide["lab"].resample("D").agg(["min", "median", "max"]).to_csv())
