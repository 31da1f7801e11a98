import os
import string
import time
from datetime import date, datetime

print(datetime(2026, 3, 5, 14, 7).strftime("%b %d, %l:%M %p"), f"{date(2026, 3, 5):%-d %^B %Y, %e|%k|%P}")

for zone in ["UTC", "Asia/Tokyo", "America/New_York", "Australia/Sydney", "JST-9", "CET-1CEST,M3.5.0,M10.5.0/3"]:
    os.environ["TZ"] = zone
    time.tzset()
    print(zone, time.tzname, time.timezone, time.altzone, time.daylight)

    for moment in [86_400 * 400, 1_772_953_199, 1_772_953_200, 1_793_511_000, 1_793_514_600, 4_118_000_000]:
        local = time.localtime(moment)
        print(tuple(local), time.strftime("%F %T %Z %z %s", local), time.mktime(local) == moment)
        print(datetime.fromtimestamp(moment).astimezone(), datetime.fromtimestamp(moment).timestamp())
    print(time.mktime((2026, 14, 35, 12, 0, 0, 0, 0, -1)))

for local in [time.localtime(1_767_323_045), time.localtime(1_784_990_000)]:
    for flags in ["", "-", "_", "0", "^", "#", "6", "-6", "_6", "06", "E", "O"]:
        # glibc pads an offset's sign and its digits separately.
        letters = (string.ascii_letters + "%").replace("E", "").replace("O", "").replace("z", "z" * ("6" not in flags))
        print(time.strftime("|".join(f"%{flags}{letter}" for letter in letters), local))
