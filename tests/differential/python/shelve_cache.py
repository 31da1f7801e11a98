import dbm
import os
import shelve
import shutil

os.mkdir("cache")
for attempt in range(2):
    with shelve.open("cache/pages", writeback=True) as cache:
        for path in ("docs/guide.md", "docs/setup.md"):
            print(path, path in cache)
            cache.setdefault(path, []).append(len(tools.read_file(path=path)["content"]))
with shelve.open("cache/pages", "r") as cache:
    print(sorted(cache.items()))
with dbm.open("cache/counts", "c") as db:
    db["runs"] = "1"
with dbm.open("cache/counts") as db:
    print(db["runs"], db.keys(), "other" in db)

# The files of a database depend on the version of Python.
shutil.rmtree("cache")
