import io
import zipfile
from pathlib import Path

with zipfile.ZipFile("bundle.zip", "w", zipfile.ZIP_DEFLATED) as z:
    for path in sorted(Path("docs").iterdir()):
        z.write(path)
    z.write("data/pixel.bin", "pixel.bin")
with zipfile.ZipFile("bundle.zip", "a") as z:
    z.writestr("MANIFEST", "\n".join(z.namelist()))
with zipfile.ZipFile("bundle.zip") as z:
    print(z.testzip(), [(i.filename, i.file_size, i.CRC) for i in z.infolist()])
    print(io.TextIOWrapper(z.open("MANIFEST")).readlines())
    z.extractall("extracted")
print(zipfile.is_zipfile("app.ini"), tools.terminal(cmd="head -c 2 bundle.zip")["stdout"])
