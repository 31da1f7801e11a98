import fcntl
import os


def bump():
    with open("counter", "a+") as f:
        fcntl.flock(f, fcntl.LOCK_EX)
        f.seek(0)
        count = int(f.read() or 0) + 1
        f.truncate(0)
        f.write(str(count))
        f.flush()
        fcntl.flock(f, fcntl.LOCK_UN)
    return count


print([bump() for _ in range(3)], os.path.getsize("counter"))
