import gzip
import io
import os
import shutil
import tarfile

with open("logs/app.log", "rb") as source, gzip.open("logs/app.log.gz", "wb") as target:
    shutil.copyfileobj(source, target)
os.remove("logs/app.log")
with gzip.open("logs/app.log.gz", "at") as f:
    f.write("10:09 ERROR appended\n")
print([line for line in gzip.open("logs/app.log.gz", "rt") if "ERROR" in line])
with tarfile.open("release.tar.gz", "w:gz") as tar:
    tar.add("shop", arcname="shop-1.0")
    info = tarfile.TarInfo("VERSION")
    info.size = 3
    tar.addfile(info, io.BytesIO(b"1.0"))
with tarfile.open("release.tar.gz") as tar:
    print([(member.name, member.size) for member in tar])
    tar.extractall("release")
