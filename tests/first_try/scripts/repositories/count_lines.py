# Count files and lines of code per extension in the project.
import os
from collections import Counter

from tabulate import tabulate

files, lines = Counter(), Counter()
for folder, subfolders, names in os.walk("project"):
    subfolders[:] = [d for d in subfolders if d not in {".git", "__pycache__", "node_modules"}]
    for name in names:
        extension = os.path.splitext(name)[1]
        with open(os.path.join(folder, name), encoding="utf-8", errors="ignore") as f:
            lines[extension] += sum(1 for line in f if line.strip())
        files[extension] += 1

print(tabulate([(e, files[e], lines[e]) for e in sorted(files)], headers=["Type", "Files", "Lines"], tablefmt="github"))
