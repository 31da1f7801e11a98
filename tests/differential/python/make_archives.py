import os
import shutil

os.makedirs("dist")
for kind in ("zip", "gztar", "tar", "bztar", "xztar"):
    archive = shutil.make_archive("dist/logs", kind, root_dir=".", base_dir="logs")
    shutil.unpack_archive(archive, f"unpacked/{kind}")
    print(os.path.basename(archive), sorted(os.listdir(f"unpacked/{kind}/logs")))
with open("unpacked/xztar/logs/old/app.1.log") as f:
    print(f.read())
