# Report response time statistics per device without third-party packages.
import json
import statistics
from collections import defaultdict
from pathlib import Path

times = defaultdict(list)
for line in Path("data/events.jsonl").read_text().splitlines():
    props = json.loads(line)["props"]
    times[props["device"]].append(props["ms"])

for device, values in sorted(times.items()):
    q1, median, q3 = statistics.quantiles(values, n=4)
    print(f"{device}: n={len(values)} mean={statistics.mean(values):.1f} sd={statistics.stdev(values):.1f}")
    print(f"  quartiles {q1:.2f} / {median:.2f} / {q3:.2f}")
