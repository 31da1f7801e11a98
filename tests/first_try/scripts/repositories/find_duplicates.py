# Find duplicate files by hashing them in a thread pool.
import hashlib
import shutil
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

shutil.copytree("project/web", "project/web_old")
Path("project/web_old/api.js").write_text("// removed\n")


def digest(path):
    with path.open("rb") as f:
        return hashlib.file_digest(f, "md5").hexdigest()


paths = sorted(p for p in Path("project").rglob("*") if p.is_file())
groups = defaultdict(list)
with ThreadPoolExecutor(max_workers=4) as pool:
    for path, key in zip(paths, pool.map(digest, paths)):
        groups[key].append(str(path))
for key, names in groups.items():
    if len(names) > 1:
        print(key[:8], *names)
