import errno
import os

for path in ("missing.json", "data"):
    try:
        open(path)
    except OSError as e:
        print(f"Cannot read {e.filename}: {e.strerror}", e.errno == errno.ENOENT, os.strerror(e.errno))

try:
    os.mkdir("data")
except OSError as e:
    if e.errno != errno.EEXIST:
        raise
    print("already there")

print(type(OSError(errno.EACCES, "Refused")))
