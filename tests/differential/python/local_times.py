import json
from datetime import datetime
from zoneinfo import ZoneInfo

users = {user["id"]: user for user in json.load(open("data/users.json"))}
for number, line in enumerate(open("data/events.jsonl"), 1):
    try:
        event = json.loads(line)
    except json.JSONDecodeError as e:
        print(f"line {number}: {e.msg}")
        continue
    user = users[event["user"]]
    at = datetime.fromisoformat(event["at"]).astimezone(ZoneInfo(user["zone"]))
    print(user["name"], event["kind"], at.strftime("%a %d %b %H:%M %Z %z"))
