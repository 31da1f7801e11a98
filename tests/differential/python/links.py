import os
import shutil
from pathlib import Path

tools.terminal(cmd="ln -s logs/app.log latest; ln -s logs/old archive; ln -s nowhere broken")
for name in ("latest", "archive", "broken"):
    path = Path(name)
    print(name, path.is_symlink(), path.exists(), path.is_dir(), os.readlink(name), os.path.relpath(path.resolve()))
with open("latest", "r+") as f:
    f.write("11")
print(open("logs/app.log").readline(), os.listdir("archive"))
print(sorted(folder for folder, _, _ in os.walk(".", followlinks=True)))
shutil.copy("latest", "copy.log")
os.remove("broken")
os.unlink("archive")
