# Aggregate sensor readings with Arrow and store them as compressed Parquet.
import pyarrow.compute as pc
import pyarrow.csv as pacsv
import pyarrow.parquet as pq

table = pacsv.read_csv("data/sensors.csv")
print("Null temperatures:", table["temperature"].null_count)
valid = table.filter(pc.is_valid(table["temperature"]))
summary = valid.group_by("sensor").aggregate([("temperature", "max"), ("humidity", "mean")]).sort_by("sensor")
pq.write_table(summary, "summary.parquet", compression="zstd")

for row in pq.read_table("summary.parquet").to_pylist():
    print(f"{row['sensor']}: max {row['temperature_max']:.1f}, mean humidity {row['humidity_mean']:.2f}")
