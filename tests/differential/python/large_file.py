import hashlib
import mmap
import os

with open("big.txt", "wb") as f:
    for block in range(100):
        f.write(b"%09d\n" % block * 10_000)
with open("big.txt", "rb") as f:
    print(hashlib.file_digest(f, "sha256").hexdigest())
    f.seek(-20, os.SEEK_END)
    print(f.read(), os.path.getsize("big.txt"))
os.remove("big.txt")
with open("logs/app.log", "r+b") as f, mmap.mmap(f.fileno(), 0) as view:
    at = view.find(b"WARN")
    view[at : at + 4] = b"NOTE"
    print(at, view.readline())
