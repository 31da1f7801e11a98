import os
import stat
import time
from datetime import datetime, timezone

os.utime("logs/old/app.1.log", (1_600_000_000, 1_600_000_000.5))
for path in ("logs/app.log", "logs/old/app.1.log"):
    print(path, "stale" if time.time() - os.path.getmtime(path) > 86400 else "fresh")
print(datetime.fromtimestamp(os.stat("logs/old/app.1.log").st_mtime, timezone.utc))
with open("run.sh", "w") as f:
    f.write("#!/bin/sh\necho ran\n")
print(os.access("run.sh", os.X_OK), os.access("run.sh", os.R_OK | os.W_OK), os.access("nope", os.F_OK))
os.chmod("run.sh", os.stat("run.sh").st_mode | stat.S_IXUSR)
print(stat.filemode(os.stat("run.sh").st_mode), os.access("run.sh", os.X_OK))
print(tools.terminal(cmd="./run.sh")["stdout"])
os.makedirs("private/keys", mode=0o700)
