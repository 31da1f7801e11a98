# Summarise the access log: error rate, busiest clients and slowest paths.
import argparse
import re
from collections import Counter, defaultdict
from datetime import datetime

LINE = re.compile(r'(?P<ip>\S+) - - \[(?P<time>.+?)\] "\w+ (?P<path>\S+) .*?" (?P<status>\d+) \d+ (?P<ms>\d+)')


def main():
    parser = argparse.ArgumentParser(description="Summarise an access log")
    parser.add_argument("log", nargs="?", default="logs/access.log")
    parser.add_argument("--top", type=int, default=3)
    args = parser.parse_args()

    with open(args.log) as f:
        hits = [m.groupdict() for m in map(LINE.match, f) if m]
    times = [datetime.strptime(h["time"], "%d/%b/%Y:%H:%M:%S %z") for h in hits]
    print(f"{len(hits)} requests over {max(times) - min(times)}")
    print(f"Server errors: {sum(h['status'] >= '500' for h in hits) / len(hits):.2%}")
    print("Clients:", Counter(h["ip"] for h in hits).most_common(args.top))
    slowest = defaultdict(int)
    for hit in hits:
        slowest[hit["path"]] = max(slowest[hit["path"]], int(hit["ms"]))
    for path in sorted(slowest, key=slowest.get, reverse=True)[: args.top]:
        print(f"{slowest[path]:>5} ms {path}")


if __name__ == "__main__":
    main()
