import os
import shutil
from pathlib import Path

shutil.unpack_archive(shutil.make_archive("data", "gztar", "data"), "unpacked")
os.remove("data.tar.gz")
Path("missing/../made").mkdir(parents=True, exist_ok=True)
Path("twin.ini").hardlink_to("app.ini")
print(sorted(os.listdir("unpacked")), os.stat("app.ini").st_nlink)
