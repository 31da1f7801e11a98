# Back up the configuration as ZIP and the logs as tar.xz, then verify both.
import hashlib
import shutil
import tarfile
import zipfile
from pathlib import Path

shutil.make_archive("config_backup", "zip", "config")
with zipfile.ZipFile("config_backup.zip") as archive:
    print("Corrupt member:", archive.testzip())
    for name in sorted(n for n in archive.namelist() if not n.endswith("/")):
        print(name, hashlib.sha256(archive.read(name)).hexdigest()[:12])

with tarfile.open("logs.tar.xz", "w:xz") as tar:
    tar.add("logs")
with tarfile.open("logs.tar.xz") as tar:
    for name in sorted(m.name for m in tar if m.isfile()):
        print(name, "intact:", tar.extractfile(name).read() == Path(name).read_bytes())
