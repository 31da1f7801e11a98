# Stage a release folder with a launcher script and a "latest" link, then print its tree.
import os
import shutil
import stat
from pathlib import Path

release = Path("dist/1.4.2")
shutil.copytree("project", release, ignore=shutil.ignore_patterns("web", "__pycache__"))
launcher = release / "run.sh"
launcher.write_text('#!/bin/sh\nexec python3 -m inventory.cli "$@"\n')
launcher.chmod(0o755)
Path("dist/latest").symlink_to("1.4.2")


def tree(folder, prefix=""):
    entries = sorted(folder.iterdir())
    for entry in entries:
        last = entry == entries[-1]
        link = f" -> {os.readlink(entry)}" if entry.is_symlink() else ""
        print(f"{prefix}{'└── ' if last else '├── '}{entry.name}{link}")
        if entry.is_dir() and not link:
            tree(entry, prefix + ("    " if last else "│   "))


tree(Path("dist"))
print(stat.filemode(Path("dist/latest/run.sh").stat().st_mode))
