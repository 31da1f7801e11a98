import json
import os

open("lock", "x").close()
try:
    with open("kinds.txt", "w") as out:
        for line in open("data/events.jsonl"):
            kind = json.loads(line)["kind"]
            print(kind)
            out.write(kind + "\n")
finally:
    os.remove("lock")
