import os
import shutil
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    stage = shutil.copytree("docs", Path(folder, "site"))
    (stage / "index.md").write_text("\n".join(sorted(os.listdir(stage))))
    shutil.move(stage, "site")
print(os.path.exists(folder), Path("site/index.md").read_text())
with tempfile.TemporaryDirectory(dir=".") as folder, tempfile.TemporaryFile(dir=folder) as f:
    f.write(b"nameless")
    f.seek(4)
    print(f.read(), os.listdir(folder))
with tempfile.SpooledTemporaryFile(max_size=4) as f:
    f.write(b"rolls over")
    f.seek(0)
    print(f.read())
