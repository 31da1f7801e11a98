import contextlib
import glob
import os
import subprocess

start = os.getcwd()
with contextlib.chdir("logs/old"):
    print(os.path.relpath(os.getcwd(), start), os.listdir(), os.path.exists("../app.log"))
    with open("index.txt", "w") as f:
        f.write("\n".join(sorted(glob.glob("../*.log"))))
    print(subprocess.check_output(["ls"], text=True))
os.renames("logs/old/index.txt", "archive/2024/index.txt")
os.makedirs("a/b/c")
os.removedirs("a/b/c")
print(os.getcwd() == start, os.path.exists("a"))
